// Lays out part of a document by its blocks' kinds. Each node that holds units says which, in data-first and data-last.

import { element } from "./dom.js";

function holding(node, first, last = first) {
  Object.assign(node.dataset, { first, last });
  return node;
}

class Layout {
  root = document.createDocumentFragment();
  #excerpt;
  #labelPages;
  #page = null;
  #group = 0;
  #lists = []; // those that are open, outermost first
  #table = null;

  constructor(excerpt, labelPages) {
    this.#excerpt = excerpt;
    this.#labelPages = labelPages;
  }

  add(block) {
    const label = this.#pageLabel(block.first);
    if (label.length || block.group !== this.#group || !block.group) [this.#lists, this.#table] = [[], null];
    this.root.append(...label);
    this.#group = block.group;
    if (block.kind === "row") return this.#row(block);
    this.#table = null;
    if (block.kind === "heading") this.root.append(element(`h${Math.min(block.level + 1, 6)}`, {}, ...this.#units(block)));
    else if (block.kind === "item") this.#item(block);
    else this.#within(block.level).append(element(block.kind === "code" ? "pre" : "p", {}, ...this.#units(block)));
  }

  #unit(at) {
    return this.#excerpt.units[at - this.#excerpt.first];
  }

  // A page can start in the middle of a paragraph, and a citation names the page of its first unit.
  #pageLabel(at) {
    const { page } = this.#unit(at);
    if (!this.#labelPages || page === this.#page) return [];
    return [element("span", { className: "page" }, `Page ${(this.#page = page)}`)];
  }

  #units({ first, last }, skip = 0) {
    const nodes = [];
    for (let at = first; at <= last; at++) {
      const text = this.#unit(at).text.slice(at === first ? skip : 0);
      nodes.push(...this.#pageLabel(at), holding(element("span", {}, text), at));
    }
    return nodes;
  }

  // Where something goes that is inside so many lists.
  #within(level) {
    this.#lists = this.#lists.slice(0, level);
    return this.#lists.at(-1)?.lastChild.lastChild ?? this.root;
  }

  #item(block) {
    const tag = /[\p{L}\p{N}]/u.test(block.marker) ? "OL" : "UL";
    const open = this.#lists.findIndex((list) => list.level >= block.level);
    let list = this.#lists[open];
    const parent = this.#within(open < 0 ? this.#lists.length : open);
    if (list?.level !== block.level || list.tagName !== tag) list = parent.appendChild(element(tag, { level: block.level }));
    this.#lists.push(list);
    const { text } = this.#unit(block.first);
    const marker = text.trimStart().startsWith(block.marker) ? block.marker : "";
    const body = element("div", {}, ...this.#units(block, text.indexOf(marker) + marker.length));
    list.append(element("li", {}, element("span", { className: "marker" }, marker), body));
  }

  #row({ first, last, level, cells, header }) {
    const row = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
    if (this.#table?.columns !== JSON.stringify(header)) {
      this.#table = element("table", { columns: JSON.stringify(header) });
      if (header.length) this.#table.createTHead().append(row("th", header));
      this.#table.createTBody();
      this.#within(level).append(element("div", { className: "table" }, this.#table));
    }
    this.#table.tBodies[0].append(holding(row("td", cells), first, last));
  }
}

export function layOut(excerpt, { labelPages }) {
  const layout = new Layout(excerpt, labelPages);
  for (const block of excerpt.blocks) layout.add(block);
  return layout.root;
}
