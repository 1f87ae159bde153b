// Makes elements and formats numbers. Strings only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, attributes, children);
}

function picture(width, height, label, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return svg("svg", { viewBox, role: "img", "aria-label": label }, ...children);
}

function note(...children) {
  return html("p", { class: "note" }, ...children);
}

function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

function rounded(value) {
  return Number(value.toPrecision(3)).toLocaleString("en-US", {
    maximumFractionDigits: 6,
  });
}

function withUnit(value, base, units) {
  let index = 0;
  for (; value >= base && index + 1 < units.length; ++index) value /= base;
  return `${rounded(value)} ${units[index]}`;
}

const asSpeed = (perSecond) =>
  withUnit(perSecond / 1e6, 1000, ["MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"]);
const asTime = (microseconds) =>
  withUnit(microseconds, 1000, ["\u00b5s", "ms", "s"]);
const asBytes = (bytes) => withUnit(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
const asShape = (sizes) => sizes.join(" \u00d7 ");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
