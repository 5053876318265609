// The document pane: shows a document, highlights a span, and lets a person mark one.

import { $, element } from "./dom.js";

export class Viewer {
  #fetchDocument;
  #shown = null;
  #units = [];
  #range = null; // the highlighted units: [anchor, moving end]
  #finishMarking = null;

  constructor(fetchDocument) {
    this.#fetchDocument = fetchDocument;
    $("text").onclick = ({ target, shiftKey }) => {
      if (this.#finishMarking && target.dataset.unit) this.#move(Number(target.dataset.unit), shiftKey);
    };
    $("text").onkeydown = (event) => this.#onKey(event);
    $("save-mark").onclick = () => this.#stopMarking(true);
    $("cancel-mark").onclick = () => this.#stopMarking(false);
  }

  async list(names) {
    this.#stopMarking(false);
    this.#shown = null;
    $("documents").replaceChildren(...names.map((name, index) => new Option(name, index)));
    $("documents").hidden = !names.length;
    if (names.length) await this.open(0);
    else $("text").replaceChildren(element("p", { className: "page" }, "Upload a PDF, DOCX, HTML, Markdown or text file."));
  }

  async open(index) {
    if (index === this.#shown) return;
    const { units } = await this.#fetchDocument(index);
    const content = document.createDocumentFragment();
    let block = null;
    let page = null;
    this.#units = units.map((unit, at) => {
      if (!block && unit.page !== page) content.append(element("p", { className: "page" }, `Page ${(page = unit.page)}`));
      block ??= content.appendChild(element(unit.heading ? "h2" : "p"));
      const node = block.appendChild(element("span", {}, unit.text));
      node.dataset.unit = at;
      if (unit.text.endsWith("\n")) block = null;
      return node;
    });
    $("text").replaceChildren(content);
    $("text").scrollTop = 0;
    $("documents").value = this.#shown = index;
    this.#range = null;
  }

  async show(place) {
    if (place) await this.open(place.document);
    this.#highlight(place && [place.first, place.last], "center");
  }

  // Resolves to the place that the person chose, or to null.
  mark() {
    this.#stopMarking(false);
    $("marking").hidden = false;
    $("text").classList.add("marking");
    $("text").focus();
    return new Promise((resolve) => (this.#finishMarking = resolve));
  }

  #stopMarking(keep) {
    const range = keep && this.#range;
    this.#finishMarking?.(range ? { document: this.#shown, first: Math.min(...range), last: Math.max(...range) } : null);
    this.#finishMarking = null;
    $("marking").hidden = true;
    $("text").classList.remove("marking");
  }

  #onKey(event) {
    if (!this.#finishMarking) return;
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (step) this.#move(Math.min(Math.max((this.#range?.[1] ?? -1) + step, 0), this.#units.length - 1), event.shiftKey);
    else if (event.key === "Enter" || event.key === "Escape") this.#stopMarking(event.key === "Enter");
    else return;
    event.preventDefault();
  }

  #move(unit, extend) {
    this.#highlight([extend && this.#range ? this.#range[0] : unit, unit], "nearest");
  }

  #highlight(range, block) {
    for (const node of $("text").querySelectorAll(".chosen")) node.className = "";
    this.#range = range;
    if (!range) return;
    for (const node of this.#units.slice(Math.min(...range), Math.max(...range) + 1)) node.className = "chosen";
    this.#units[range[block === "center" ? 0 : 1]].scrollIntoView({ block });
  }
}
