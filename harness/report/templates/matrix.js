// Filters the grids, and opens the cell that the address names.
const byId = (id) => document.getElementById(id);
const dialog = byId("cell");
const filters = byId("filters");
let details; // parsed on first use: a large matrix has megabytes of them

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function finding([tone, kind, message, evidence, advice]) {
  return element("div", `finding ${tone}`,
    element("p", "", element("span", "kind", kind), " ", message),
    evidence && element("pre", "", evidence),
    advice && element("p", "faint", advice));
}

function link(text, href, isLog = true) {
  const made = Object.assign(element("a", "", text), { href });
  made.toggleAttribute("download", !isLog);
  return made;
}

function openCell() {
  const [, number] = location.hash.match(/^#cell-(\d+)$/) ?? [];
  const cell = number && (details ??= JSON.parse(byId("details").textContent))[number];
  if (!cell) return dialog.close();
  const content = dialog.firstElementChild;
  content.replaceChildren(
    content.querySelector("form"),
    element("h3", "", cell.title),
    element("p", `toned ${cell.status}`, cell.verdict),
    element("ol", "stages", ...cell.stages.map(([stage, tone]) => element("li", tone, stage))),
    ...cell.findings.map(finding),
    element("dl", "facts",
      ...cell.facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])),
    element("div", "command", element("span", "faint", "To run it again"), element("pre", "", cell.command)),
    Object.assign(element("div", "stack"), { innerHTML: cell.exhibits }), // escaped by its template
    element("p", "logs", ...cell.files.flatMap((file) => [link(...file), " "])),
    element("p", "", cell.page && link("Since when, and on which devices", cell.page)));
  dialog.showModal();
}

function filter() {
  const { model, device, variant, show, count } = filters.elements;
  const fits = (choice, value) => !choice.value || !value || choice.value === value;
  let shown = 0;
  for (const panel of document.querySelectorAll(".panel")) {
    const before = shown;
    const wanted = fits(model, panel.dataset.model) && fits(device, panel.dataset.device);
    for (const grid of wanted ? panel.querySelectorAll(".grid") : []) {
      let matching = 0;
      for (const cell of fits(variant, grid.dataset.variant) ? grid.querySelectorAll(".cell") : []) {
        const chosen = cell.matches(show.value) && fits(device, cell.dataset.device);
        matching += !cell.classList.toggle("dim", !chosen);
      }
      grid.parentElement.hidden = !matching;
      shown += matching;
    }
    panel.hidden = shown === before;
  }
  count.value = `${shown.toLocaleString("en")} ${shown === 1 ? "cell" : "cells"}`;
}

filters.addEventListener("change", filter);
addEventListener("hashchange", openCell);
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
// Forget the cell, so that the same link opens it again.
dialog.addEventListener("close", () => dialog.open || history.replaceState(null, "", "#"));
openCell();
