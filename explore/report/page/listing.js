// Shows the IR after each pass, highlighted, and against the pass before.

/// One pattern serves MLIR, LLVM IR, PTX and SPIR-V. Group names are classes.
const kToken = new RegExp([
  /(?<comment>\/\/.*|^\s*;.*)/,
  /(?<string>"(?:[^"\\]|\\.)*"?)/,
  /(?<value>%[\w$.#-]+)/,
  /(?<symbol>[@^$][\w$.]+)/,
  /(?<ours>[#!]?\b(?:hetero|tile)\.[\w.]+)/,
  /(?<type>\b(?:tensor|memref|vector|index|ptr|[su]?i\d+|b?f\d+\w*)\b(?!\.))/,
  /(?<op>[#!]?\b[a-z_]\w*\.[\w.:]+|\bOp[A-Z]\w*|(?<=^\s*)\.\w+)/,
  /(?<number>-?\b\d[\w.+]*)/,
].map((part) => part.source).join("|"), "g");

function highlight(line) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(kToken)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(line.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, line.slice(end)];
}

/// The printer numbers values afresh and indents anew, which is no change.
function essence(line) {
  return line.trim().replace(/%[\w$.#-]+/g, "%");
}

/// Gives each line of both texts with a `kind`: same, removed or added. They
/// follow a longest common subsequence, unless its table would be too large.
function compare(before, after) {
  const kMostEntries = 3e7;
  const numbers = new Map();
  const [a, b] = [before, after].map((lines) =>
    lines.map(essence).map((key) =>
      numbers.get(key) ?? numbers.set(key, numbers.size).get(key)));
  const width = b.length + 1;
  const fits = (a.length + 1) * width <= kMostEntries;
  const common = new Uint16Array(fits ? (a.length + 1) * width : 0);
  const at = (i, j) => common[i * width + j] ?? 0;
  for (let i = a.length - 1; fits && i >= 0; --i)
    for (let j = b.length - 1; j >= 0; --j)
      common[i * width + j] = a[i] === b[j]
        ? at(i + 1, j + 1) + 1
        : Math.max(at(i + 1, j), at(i, j + 1));

  const rows = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) {
      rows.push({ kind: "same", text: after[j], number: ++j });
      ++i;
    } else if (j === b.length || (i < a.length && at(i + 1, j) >= at(i, j + 1))) {
      rows.push({ kind: "removed", text: before[i++], number: "" });
    } else {
      rows.push({ kind: "added", text: after[j], number: ++j });
    }
  }
  return rows;
}

/// Unrolled kernels run to many thousands of lines, so they come in pieces.
function drawLines(rows) {
  const kPiece = 2000;
  const lines = rows.slice(0, kPiece).map((row) =>
    html("div", { class: `line ${row.kind}`, "data-number": row.number },
      html("div", { style: `--indent: ${row.text.search(/[^ ]|$/)}ch` },
        highlight(row.text.replace(/^ +/, "")))));
  if (rows.length > kPiece) {
    const click = (event) => event.target.replaceWith(...drawLines(rows.slice(kPiece)));
    lines.push(html("button", { class: "more", click },
      `Show more of the other ${rows.length - kPiece} lines`));
  }
  return lines;
}

function linesOf(text) {
  return text.trimEnd().split("\n");
}

function drawPasses(report) {
  const stages = report.passes.map((pass, index) => ({
    ...pass,
    before: report.passes[index - 1]?.text,
  }));
  const format = report.codeFormat;
  if (format)
    stages.push({ name: format, summary: "What the back end made", text: report.code });

  const heading = html("p");
  const listing = html("div", { class: "listing" });
  const showsDiff = html("input", { type: "checkbox", checked: "", change: () => show() });
  let current = stages.find((stage) => stage.name === "hetero-tile") ?? stages[0];
  const buttons = stages.map((stage) => {
    const isIdle = stage.text === stage.before;
    const click = () => show((current = stage));
    return html("button", { click, class: isIdle ? "idle" : "" },
      html("span", {}, stage.name),
      html("small", {}, isIdle ? "no change" : linesOf(stage.text).length));
  });

  function show() {
    const lines = linesOf(current.text);
    showsDiff.disabled = current.before === undefined;
    const before = showsDiff.checked && !showsDiff.disabled && linesOf(current.before);
    const rows = before
      ? compare(before, lines)
      : lines.map((text, index) => ({ kind: "same", text, number: index + 1 }));
    heading.replaceChildren(html("b", {}, current.name), current.summary);
    listing.replaceChildren(...drawLines(rows));
    listing.scrollTo(0, 0);
    buttons.forEach((button, index) =>
      button.setAttribute("aria-pressed", stages[index] === current));
  }
  show();

  return [
    html("div", { class: "browser" },
      html("nav", {}, buttons),
      html("div", { class: "viewer" },
        html("div", { class: "toolbar" }, heading,
          html("label", {}, showsDiff, " Compare with the pass before")),
        listing)),
    html("code", { class: "paste" }, `--pipeline '${report.pipeline}'`),
  ];
}
