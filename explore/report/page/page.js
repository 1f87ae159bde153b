// Reads the report, and fills in the page.

function drawFigures(report) {
  const [first, last] = [report.steps[0], report.steps.at(-1)];
  if (!last.us || last.error) return [];
  const figures = [[asTime(last.us), "each launch"]];
  if (report.operations > 0)
    figures.push([asSpeed(speedOf(report, last.us)), "checked"]);
  for (const [name, us] of [[first.name, first.us], ...peersOf(report)])
    if (us) figures.push([`${rounded(us / last.us)}\u00d7`, `as fast as ${name}`]);
  return figures.map(([value, label]) =>
    html("p", {}, html("b", {}, value), label));
}

function drawPage(report) {
  document.title = `${report.title} - Hetero`;
  const parts = {
    title: [report.title],
    device: [`${report.device || "No device"} \u00b7 target ${report.target}`],
    figures: drawFigures(report),
    ladder: drawLadder(report),
    roofline: drawRoofline(report),
    tiling: drawTiling(report),
    resources: drawResources(report),
    passes: drawPasses(report),
  };
  for (const [id, children] of Object.entries(parts))
    document.getElementById(id).append(...children);
}

drawPage(JSON.parse(document.getElementById("report").textContent));
