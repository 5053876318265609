// The document pane: shows one document, or a stretch of a long one, and highlights a place in it.

import { $, button, element } from "./dom.js";
import { layOut } from "./layout.js";
import { attempt, dismiss } from "./notices.js";

const REACH = 1500; // units on each side of a place. A browser would freeze over the 300,000 that a file may have.

export const unitsOf = (node) => [Number(node.dataset.first), Number(node.dataset.last)];

export class Viewer {
  shown = null; // {document, first, last}: what is on the screen
  nodes = []; // those that hold units, in order
  onOpen = () => {};
  #api;
  #info = { documents: [], served: 0 };
  #latest = null; // a slow reply must not replace a later one

  constructor(api) {
    this.#api = api;
    $("documents").onchange = ({ target }) => this.open(Number(target.value));
  }

  has(document) {
    return typeof this.#info.documents[document] === "string";
  }

  list(info) {
    const gone = info.id !== this.#info.id || info.documents[this.shown?.document] === null;
    this.#info = info;
    const options = document.createDocumentFragment();
    info.documents.forEach((name, index) => name !== null && options.append(new Option(name, index)));
    $("documents").replaceChildren(options);
    $("invitation").hidden = $("documents").length > 0;
    $("toolbar").hidden = $("text").hidden = !$("documents").length;
    if (gone) this.#replace(null);
    this.#label();
  }

  openFirst() {
    if (!this.shown && $("documents").length) return this.open(Number($("documents").options[0].value));
  }

  // Resolves to whether those units are now on the screen.
  async open(document, first = 0, last = first) {
    const { shown } = this;
    if (shown?.document !== document || first < shown.first || shown.last < last) {
      return this.#load(document, Math.max(first - REACH, 0), last + REACH);
    }
    this.#latest = null;
    dismiss("document");
    this.#label();
    return true;
  }

  nodesIn(place) {
    if (!place || place.document !== this.shown?.document) return [];
    return this.nodes.filter((node) => unitsOf(node)[0] <= place.last && place.first <= unitsOf(node)[1]);
  }

  highlight(place) {
    for (const node of $("text").querySelectorAll(".chosen")) node.classList.remove("chosen");
    for (const node of this.nodesIn(place)) node.classList.add("chosen");
  }

  // Centres a place, or starts at its top if it is too tall. On a phone, the pane first grows to hold it.
  scrollTo(place) {
    const nodes = this.nodesIn(place);
    if (!nodes.length) return;
    const box = (node) => node.getBoundingClientRect();
    const height = box(nodes.at(-1)).bottom - box(nodes[0]).top;
    const around = box($("source")).height - $("text").clientHeight;
    document.querySelector("main").style.setProperty("--wanted", `${height + around + 16}px`);
    $("text").scrollTop += box(nodes[0]).top - box($("text")).top - Math.max(($("text").clientHeight - height) / 2, 4);
  }

  async #load(document, first, last) {
    const request = (this.#latest = Symbol());
    let loaded = false;
    await attempt("document", `Can't show ${this.#info.documents[document]}.`, async () => {
      const text = await this.#api.call("GET", `/documents/${document}?first=${first}&last=${last}`);
      if (request !== this.#latest || !this.has(document)) return;
      const shown = { document, first: text.first, last: text.first + text.units.length - 1 };
      const more = (label, edge, from, to) => button(label, () => this.#widen(edge, from, to), "more");
      this.#replace(
        shown,
        ...text.notes.map((note) => element("p", { className: "note" }, note)),
        shown.first ? more("Show earlier text", shown.first, Math.max(shown.first - REACH, 0), shown.last) : "",
        layOut(text, { labelPages: true }),
        shown.last + 1 < text.length ? more("Show later text", shown.last, shown.first, shown.last + REACH) : "",
      );
      loaded = true;
    });
    if (request === this.#latest) this.#label();
    return loaded;
  }

  async #widen(edge, first, last) {
    const { document } = this.shown;
    const chosen = [...$("text").querySelectorAll(".chosen")].flatMap(unitsOf);
    if (!(await this.#load(document, first, last))) return;
    if (chosen.length) this.highlight({ document, first: chosen[0], last: chosen.at(-1) });
    this.scrollTo({ document, first: edge, last: edge });
  }

  #replace(shown, ...content) {
    $("text").replaceChildren(...content);
    $("text").scrollTop = 0;
    this.shown = shown;
    this.nodes = [...$("text").querySelectorAll("[data-first]")];
    this.onOpen();
  }

  // The name follows the text, and not the menu, which is ahead of it while a document loads or fails to.
  #label() {
    const document = this.shown?.document ?? -1;
    $("documents").value = document;
    $("name").textContent = $("documents").title = this.#info.documents[document] ?? "Choose a document";
    $("remove").hidden = document < this.#info.served;
  }
}
