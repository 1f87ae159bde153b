// Draws how a GEMM is cut up. Each level is a panel that enlarges the marked
// cell of the panel before it.

const kPanel = 200;
const kGap = 62;
/// A finer grid than this is drawn in part.
const kMostCells = 100;

/// A level has a `shape` in elements, and `cells` of equal size. `shade` gives
/// a cell's class.
function level(title, shape, cells, lines, shade) {
  const first = (row, column) => (row === 0 && column === 0 ? "mine" : "");
  return { title, shape, cells, lines, shade: shade ?? first };
}

function gridLevel(gemm) {
  const [m, n, k] = gemm.sizes;
  const cells = [0, 1].map((axis) =>
    Math.max(1, Math.ceil(gemm.sizes[axis] / gemm.tile[axis])));
  const inCluster = (row, column) =>
    row < gemm.cluster[0] && column < gemm.cluster[1];
  const band = gemm.group * gemm.cluster[0];
  return level("Grid", [m, n], cells,
    [
      `${asShape(cells)} tiles` + (gemm.batch > 1 ? `, ${gemm.batch} times` : ""),
      `K = ${k}` + (gemm.slices > 1 ? `, in ${gemm.slices} slices` : ""),
      gemm.cluster[0] * gemm.cluster[1] > 1 && `clusters of ${asShape(gemm.cluster)}`,
      gemm.group > 1 && `walked in bands of ${band} rows`,
      gemm.swapped && "the result, transposed",
    ],
    (row, column) => {
      if (inCluster(row, column)) return row + column === 0 ? "mine" : "near";
      return gemm.group > 1 && Math.floor(row / band) % 2 === 0 ? "band" : "";
    });
}

function blockLevel(gemm, cells, noun) {
  const place = gemm.stages > 1 ? `${gemm.stages} pipeline stages` : "shared memory";
  return level("Block", gemm.tile.slice(0, 2), cells, [
    cells[0] * cells[1] > 1 ? `${asShape(cells)} ${noun}s` : `one ${noun}`,
    `K in steps of ${gemm.tile[2]}`,
    gemm.promoted ? `operands in ${place}` : "operands straight from memory",
    gemm.teams > 1 && `ping-pong of ${gemm.teams} consumers`,
    gemm.producerThreads > 0 && "a producer warp loads them",
  ]);
}

/// Of each 16 x 8 fragment, lane 0 holds two columns in rows 0 and 8.
function tensorCoreLevels(gemm, part) {
  const isWgmma = gemm.instruction === "wgmma";
  const levels = [blockLevel(gemm, gemm.workers, isWgmma ? "warpgroup" : "warp")];
  let rows = part[0];
  if (isWgmma) {
    rows /= 4;
    levels.push(level("Warpgroup", part, [part[0] / 16, 1],
      ["4 warps, 16 rows at a time", `wgmma of 64 \u00d7 ${part[1]}`],
      (row) => (row % 4 === 0 ? "mine" : "")));
  }
  const blocks = [rows / 16, part[1] / 8];
  levels.push(
    level("Warp", [rows, part[1]], blocks,
      [`${asShape(blocks)} fragments of 16 \u00d7 8`, !isWgmma && "an mma.sync for each"]),
    level("Thread", [16, 8], [16, 8],
      ["4 values of each fragment",
        counted(gemm.accumulatorRegisters, "accumulator register")],
      (row, column) => (row % 8 === 0 && column < 2 ? "mine" : "")));
  return levels;
}

/// Threads are interleaved along both axes, so each level shows how many elements
/// belong together, and not where they lie.
function fmaLevels(gemm, part) {
  const [rows, columns] = gemm.workers;
  const thread = level("Thread", part, part,
    [counted(part[0] * part[1], "accumulator"), "interleaved with its neighbours'",
      gemm.vector > 1 && `moves up to ${gemm.vector} at once`],
    () => "mine");
  const warpColumns = gemm.promoted && rows % 4 === 0 && columns % 8 === 0
    ? 8 : Math.min(columns, 32);
  const lanes = [32 / warpColumns, warpColumns];
  const warps = [rows / lanes[0], columns / lanes[1]];
  if (![...lanes, ...warps].every(Number.isInteger))
    return [blockLevel(gemm, gemm.workers, "thread"), thread];
  return [
    blockLevel(gemm, warps, "warp"),
    level("Warp", [lanes[0] * part[0], lanes[1] * part[1]], lanes,
      [`${asShape(lanes)} threads`]),
    thread,
  ];
}

function simdLevels(gemm, part) {
  const vectors = [part[0], part[1] / gemm.vector];
  return [
    blockLevel(gemm, gemm.workers, "register tile"),
    level("Register tile", part, vectors,
      [`${asShape(vectors)} accumulator vectors`, "one thread walks all of them"]),
    level("Vector", [1, gemm.vector], [1, gemm.vector],
      [counted(gemm.vector, "lane")], () => "mine"),
  ];
}

function levelsOf(gemm) {
  const part = [0, 1].map((axis) => gemm.tile[axis] / gemm.workers[axis]);
  const inner = { fma: fmaLevels, simd: simdLevels }[gemm.instruction];
  return [gridLevel(gemm), ...(inner ?? tensorCoreLevels)(gemm, part)];
}

/// Keeps the shape's proportions, unless that would make a sliver of it.
function placeLevel(each, index) {
  const longest = Math.max(1, ...each.shape);
  const [height, width] = each.shape.map((size) =>
    Math.max(24, (kPanel * size) / longest));
  const [rows, columns] = each.cells.map((count) => Math.min(count, kMostCells));
  const slot = 2 + index * (kPanel + kGap);
  return {
    ...each, slot, width, height, rows, columns,
    x: slot, y: 30 + (kPanel - height) / 2,
    cellWidth: width / columns, cellHeight: height / rows,
  };
}

function drawLevel(panel) {
  const cells = range(panel.rows).flatMap((row) =>
    range(panel.columns).map((column) =>
      svg("rect", {
        class: `cell ${panel.shade(row, column)}`,
        x: panel.x + column * panel.cellWidth,
        y: panel.y + row * panel.cellHeight,
        width: panel.cellWidth,
        height: panel.cellHeight,
      })));
  const isPartial = panel.cells.some((count) => count > kMostCells);
  const lines = [...panel.lines, isPartial && "(drawn in part)"].filter(Boolean);
  return svg("g", { class: "level" },
    svg("text", { x: panel.slot, y: 15 },
      svg("tspan", { class: "heading" }, panel.title), `  ${asShape(panel.shape)}`),
    cells,
    lines.map((line, index) =>
      svg("text", { x: panel.slot, y: kPanel + 52 + 16 * index }, line)));
}

function drawZoom(from, to) {
  const x = from.x + from.cellWidth;
  const points = [
    [x, from.y], [to.x, to.y], [to.x, to.y + to.height],
    [x, from.y + from.cellHeight],
  ];
  return svg("polygon", { class: "zoom", points: points.join(" ") });
}

function drawTiling(report) {
  if (report.gemms.length === 0)
    return [note("This program multiplies no matrices.")];
  return report.gemms.flatMap((gemm) => {
    const panels = levelsOf(gemm).map(placeLevel);
    const lines = Math.max(...panels.map((each) => each.lines.filter(Boolean).length));
    return [
      picture(5 * kPanel + 4 * kGap + 4, kPanel + 58 + 16 * lines,
        "The tiling, from the grid to one thread",
        panels.map(drawLevel),
        panels.slice(1).map((panel, index) => drawZoom(panels[index], panel))),
      html("code", { class: "paste" }, `--schedule '${gemm.schedule}'`),
    ];
  });
}
