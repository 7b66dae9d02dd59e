"use strict";
const byId = (id) => document.getElementById(id);
const { facts, rows } = JSON.parse(byId("data").textContent);
const PAGE = 500;
const columns = Object.entries({
  variant: "Variant", id: "ID", genotype: "Genotype", gene: "Gene", score: "Score",
  event: "Event", outcome: "Likely outcome", psi: "ΔΨ", tissues: "Tissues",
}).filter(([key]) => key !== "genotype" || "sample" in facts);
const collator = new Intl.Collator("en", { numeric: true });
let order = { key: "score", sign: -1 };
let shown = PAGE;

// Text only ever enters the page through textContent.
function add(parent, tag, text = "", attributes = {}) {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(namespace, tag));
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function words(row, key) {
  const text = [row[key]].flat().join(", ");
  return ["event", "outcome", "tissues"].includes(key) ? text.replaceAll("_", " ") : text;
}

function togglePlot(line, button, { width, height, boxes, labels }) {
  const open = button.getAttribute("aria-expanded") === "true";
  button.setAttribute("aria-expanded", !open);
  if (open) return line.nextSibling.remove();
  const cell = add(line.parentNode.insertRow(line.sectionRowIndex + 1), "td", "", { colspan: columns.length });
  const svg = add(cell, "svg", "", { viewBox: `0 0 ${width} ${height}` });
  for (const [x, y, width, height, fill] of boxes) add(svg, "rect", "", { x, y, width, height, fill });
  for (const [x, y, text, size, fill, anchor, font] of labels) {
    add(svg, "text", text, { x, y, fill, "font-size": size, "text-anchor": anchor, "font-family": font });
  }
}

function compare(first, second) {
  const [a, b] = [first, second].map((row) => words(row, order.key));
  return order.sign * (["score", "psi"].includes(order.key) ? a - b : collator.compare(a, b));
}

function refresh() {
  const [gene, score, event, tissue] = ["gene", "score", "event", "tissue"].map((id) => byId(id).value);
  const kept = rows.filter((row) =>
    row.gene.toUpperCase().includes(gene.trim().toUpperCase()) && +row.score >= +score &&
    (!event || row.event === event) && (!tissue || row.tissues.includes(tissue))).sort(compare);
  const body = document.querySelector("tbody");
  body.replaceChildren();
  for (const row of kept.slice(0, shown)) {
    const line = add(body, "tr");
    const button = add(add(line, "td"), "button", row.variant, { "aria-expanded": false });
    button.onclick = () => togglePlot(line, button, row.plot);
    for (const [key] of columns.slice(1)) add(line, "td", words(row, key));
  }
  document.querySelectorAll("th").forEach((heading, index) => {
    heading.ariaSort = columns[index][0] !== order.key ? "none" : order.sign > 0 ? "ascending" : "descending";
  });
  byId("count").textContent = `${kept.length} of ${rows.length} hits`;
  byId("more").hidden = kept.length <= shown;
}

for (const [name, value] of Object.entries(facts)) {
  add(byId("facts"), "dt", name);
  add(byId("facts"), "dd", value);
}
for (const [id, key] of [["event", "event"], ["tissue", "tissues"]]) {
  for (const value of [...new Set(rows.flatMap((row) => row[key]))].sort()) {
    add(byId(id), "option", value.replaceAll("_", " "), { value });
  }
}
for (const [key, title] of columns) {
  add(add(document.querySelector("thead tr"), "th"), "button", title).onclick = () => {
    order = { key, sign: order.key === key ? -order.sign : 1 };
    refresh();
  };
}
document.querySelector("form").oninput = refresh;
document.querySelector("form").onsubmit = (event) => event.preventDefault();
byId("more").onclick = () => { shown += PAGE; refresh(); };
refresh();
