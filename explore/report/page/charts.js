// The ladder, the roofline, and the table of resources.

function speedOf(report, microseconds) {
  return report.operations / (microseconds * 1e-6);
}

/// Names and times. A peer's default is left out where it is also its best.
function peersOf(report) {
  const peers = report.steps.findLast((step) => step.us)?.peers ?? {};
  return Object.entries(peers).filter(([name, us]) =>
    !name.endsWith("-default") || peers[name.replace("-default", "")] !== us);
}

function ladderRow(row, fastest, report) {
  const label = [
    html("b", {}, row.name, row.isDefault && html("small", {}, "the default")),
    html("span", { class: "idea" }, row.idea),
  ];
  const cells = [html("div", { class: "label", title: row.schedule ?? "" }, label)];
  if (row.us) {
    const bar = html("div", { class: "bar" });
    bar.style.width = `${(100 * fastest) / row.us}%`;
    const speed = report.operations > 0 && asSpeed(speedOf(report, row.us));
    cells.push(
      html("div", { class: "track" }, bar),
      html("div", { class: "number" }, html("b", {}, speed), asTime(row.us)),
      html("div", { class: "gain" }, row.gain && `${row.gain.toFixed(2)}\u00d7`),
    );
  } else {
    cells.push(html("code", { class: "rest" }, row.schedule));
  }
  if (row.error) cells.push(html("p", { class: "error" }, row.error));
  return html("div", { class: `rung ${row.kind}` }, cells);
}

function drawLadder(report) {
  const rows = report.steps.map((step, index) => ({
    ...step,
    kind: step.error ? "wrong" : "ours",
    gain: report.steps[index - 1]?.us / step.us,
  }));
  for (const [name, us] of peersOf(report))
    rows.push({ name, us, kind: "peer", idea: "A library, timed alternately with the steps" });
  const fastest = Math.min(...rows.map((row) => row.us || Infinity));
  return [
    ...rows.map((row) => ladderRow(row, fastest, report)),
    note(
      report.device
        ? "Every element of each result was checked. Each factor is the gain " +
            "over the step before."
        : "With no such device here, the steps were compiled but not run.",
    ),
  ];
}

/// Maps `high`, and the decades below it down to `low`, onto pixels.
function logAxis(low, high, from, to) {
  const first = Math.floor(Math.log10(low));
  const decades = Math.log10(high) - first;
  const at = (value) =>
    from + ((Math.log10(value) - first) / decades) * (to - from);
  const ticks = range(Math.floor(decades) + 1).map((index) => 10 ** (first + index));
  return { at, ticks, low: ticks[0], high };
}

/// Marks each timed step, with labels pushed apart so that none overlap.
function rooflinePoints(report, x, y) {
  const kLineHeight = 13;
  const points = report.steps
    .filter((step) => step.us)
    .map((step) => ({ step, y: y.at(speedOf(report, step.us)) }))
    .sort((one, other) => one.y - other.y);
  let next = points[0]?.y + 6;
  return points.map(({ step, y: cy }) => {
    const labelY = Math.max(cy, next);
    next = labelY + kLineHeight;
    const kind = step === report.steps.at(-1) ? "point last" : "point";
    return svg("g", { class: kind },
      svg("line", { x1: x, y1: cy, x2: x + 18, y2: labelY }),
      svg("circle", { cx: x, cy, r: 4 }),
      svg("text", { x: x + 21, y: labelY + 4 }, step.name));
  }).reverse();
}

function drawRoofline(report) {
  const { operations, bytes, peakOperations: peak, peakBytes } = report;
  if (!(operations > 0 && peak > 0))
    return [note("A program that multiplies no matrices has no roofline.")];
  // The chart is about as tall as the ladder beside it.
  const bottom = Math.max(300, 38 * report.steps.length);
  const [left, right, top] = [78, 470, 12];
  const intensity = operations / bytes;
  const ridge = peak / peakBytes;
  const limit = Math.min(peak, intensity * peakBytes);
  const speeds = report.steps
    .filter((step) => step.us)
    .map((step) => speedOf(report, step.us));
  const x = logAxis(
    Math.min(intensity, ridge) / 10, Math.max(intensity, ridge) * 12, left, right);
  const y = logAxis(
    Math.min(x.low * peakBytes, ...speeds), Math.max(peak, ...speeds) * 2,
    bottom, top);
  const roof = [[x.low, x.low * peakBytes], [ridge, peak], [x.high, peak]]
    .map(([across, up]) => `${x.at(across)},${y.at(up)}`)
    .join(" ");
  const here = x.at(intensity);
  const chart = picture(490, bottom + 42, "The steps under the device's roofline",
    svg("polygon",
      { class: "under", points: `${roof} ${right},${bottom} ${left},${bottom}` }),
    y.ticks.map((tick) => [
      svg("path", { class: "rule", d: `M${left} ${y.at(tick)}H${right}` }),
      svg("text", { class: "end", x: left - 6, y: y.at(tick) + 4 }, asSpeed(tick)),
    ]),
    x.ticks.map((tick) => [
      svg("path", { class: "rule", d: `M${x.at(tick)} ${top}V${bottom}` }),
      svg("text", { class: "middle", x: x.at(tick), y: bottom + 16 }, rounded(tick)),
    ]),
    svg("text", { class: "middle", x: (left + right) / 2, y: bottom + 36 },
      "operations for each byte of the arguments and results"),
    svg("polyline", { class: "roof", points: roof }),
    svg("text", { class: "end", x: right - 4, y: y.at(peak) - 7 }, asSpeed(peak)),
    svg("path", { class: "here", d: `M${here} ${y.at(limit)}V${bottom}` }),
    rooflinePoints(report, here, y));
  const bound = intensity < ridge ? "memory" : "arithmetic";
  return [
    chart,
    note(
      `At ${rounded(intensity)} operations to a byte, ${bound} sets the limit: ` +
        `${asSpeed(limit)}. ${report.roofSource}, ` +
        `${rounded(peakBytes / 1e9)} GB/s.`,
    ),
  ];
}

function meter(value, limit, text) {
  if (value === null) return html("td", { class: "absent" }, "\u2013");
  const bar = html("div", { class: "bar" });
  bar.style.width = `${Math.min(100, (100 * value) / limit)}%`;
  return html("td", {},
    html("div", { class: "meter" },
      html("span", {}, text), html("div", { class: "track" }, bar)));
}

function resourceRow(report, step, kernel, index) {
  const kMostRegisters = 255;
  const share = kernel.blocks === null || kernel.maxThreads === null
    ? null
    : (kernel.blocks * kernel.threads) / kernel.maxThreads;
  return html("tr", {},
    html("th", {}, index === 0 && step.name),
    html("td", {}, html("code", {}, kernel.name)),
    html("td", {}, kernel.threads),
    meter(kernel.registers, kMostRegisters, kernel.registers),
    html("td", {}, index === 0 && step.accumulatorRegisters > 0 && step.accumulatorRegisters),
    html("td", {}, kernel.localBytes === null ? "\u2013" : asBytes(kernel.localBytes)),
    meter(kernel.sharedBytes, report.sharedLimit, asBytes(kernel.sharedBytes)),
    meter(share, 1, `${Math.round(100 * share)}%, ${counted(kernel.blocks, "block")}`));
}

function drawResources(report) {
  const headings = ["step", "kernel", "threads", "registers", "accumulator", "stack",
    `shared memory, of ${asBytes(report.sharedLimit)}`, "occupancy"];
  const sources = new Set(
    report.steps.flatMap((step) => step.kernels.map((kernel) => kernel.source)));
  const isNvidia = report.target.startsWith("sm_");
  return [
    html("div", { class: "scroll" }, html("table", {},
      html("tr", {}, headings.map((heading) => html("th", {}, heading))),
      report.steps.map((step) =>
        step.kernels.map((kernel, index) => resourceRow(report, step, kernel, index))))),
    note(
      sources.size > 0 && `These figures are from ${[...sources].join(" and ")}. `,
      "The accumulator's registers are what the planner sets aside. ",
      isNvidia
        ? "A thread starts with the registers shown, and may take over those " +
            "of a warp that only copies. A stack means that some were " +
            "spilled. Occupancy is the share of a " +
            "multiprocessor's threads that fit at once."
        : "The others are allocated by a later compiler, which reports none.",
      isNvidia && sources.has("the planner") &&
        " With ptxas on the PATH, registers would be known, and would count too.",
    ),
  ];
}
