// Uses the page as a reader would, and replaces it by what it showed.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (element) =>
    (element.innerText ?? element.textContent).replace(/\s+/g, " ").trim();
  const seen = [];
  const list = (label, selector) =>
    all(selector).forEach((element) => seen.push(`${label}: ${text(element)}`));

  list("title", "h1");
  list("figure", "#figures p");
  list("rung", ".rung");
  seen.push(`bars: ${all(".rung .bar").filter((bar) => bar.offsetWidth).length}`);
  seen.push(`points: ${all("#roofline circle").length}`);
  list("roofline", "#roofline .note");
  list("tiling", ".level text");
  list("resources", "#resources tr, #resources .note");
  for (const button of all("nav button")) {
    button.click();
    const counts = ["added", "removed", "line span"].map(
      (kind) => all(`.listing .${kind}`).length);
    seen.push(`pass: ${text(button)} +${counts[0]} -${counts[1]} ${counts[2]} tokens`);
    if (text(button).startsWith("source")) list("source", ".line");
  }
  all(".more").forEach((button) => button.click());
  list("code", ".line:nth-child(-n + 8)");
  all("nav button").at(-2).click();
  all(".toolbar input")[0].click();
  seen.push(`changes with no comparison: ${all(".added, .removed").length}`);
  seen.push(`foreign elements: ${all("img, iframe, link, [src], [href]").length}`);
  seen.push(`unfinished numbers: ${all("header, main").filter((part) =>
    /NaN|undefined|Infinity/.test(part.innerHTML)).length}`);

  const output = document.createElement("pre");
  output.id = "seen";
  output.textContent = seen.join("\n");
  document.body.replaceChildren(output);
}
