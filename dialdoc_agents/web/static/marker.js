// Lets a person choose the right span, by click, tap, drag or keys. Meanwhile the highlight is only ever their choice.

import { $, shortened } from "./dom.js";
import { unitsOf } from "./viewer.js";

const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };
const HELP = "Select the text, or tap a sentence. Arrow keys move; Shift extends.";

// Whether a selection holds any of a node's text. One that merely ends at its edge does not.
function covers(range, node) {
  if (!range.intersectsNode(node)) return false;
  const part = document.createRange();
  part.selectNodeContents(node);
  if (node.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
  if (node.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
  return part.toString().trim() !== "";
}

export class Marker {
  #viewer;
  #finish = null;
  #choice = null; // {document, anchor, end}: the units at which it began and now ends

  constructor(viewer) {
    this.#viewer = viewer;
    viewer.onOpen = () => this.active && this.#choose(this.#choice?.document === viewer.shown?.document ? this.#choice : null);
    document.addEventListener("selectionchange", () => this.#followSelection());
    $("text").addEventListener("mousedown", (event) => this.active && event.shiftKey && event.preventDefault());
    $("text").onclick = (event) => this.#onClick(event);
    $("text").onkeydown = (event) => this.#onKey(event);
    $("extend-mark").onclick = () => this.#addNext();
    $("save-mark").onclick = () => this.#save();
    $("cancel-mark").onclick = () => this.stop();
  }

  get active() {
    return this.#finish !== null;
  }

  // Resolves to {place, text}, or to null.
  start(what) {
    this.stop();
    getSelection().removeAllRanges();
    $("marking-what").textContent = what;
    this.#setActive(true);
    $("text").focus();
    return new Promise((resolve) => (this.#finish = resolve));
  }

  stop(result = null) {
    if (!this.active) return;
    this.#finish(result);
    this.#finish = null;
    getSelection().removeAllRanges();
    this.#setActive(false);
    this.#viewer.highlight(result?.place);
  }

  #setActive(active) {
    $("marking").hidden = !active;
    document.body.classList.toggle("marking", active);
    this.#choose(null);
  }

  #chosenNodes() {
    if (!this.#choice) return [];
    const { document, anchor, end } = this.#choice;
    return this.#viewer.nodesIn({ document, first: Math.min(anchor, end), last: Math.max(anchor, end) });
  }

  #chosen() {
    const nodes = this.#chosenNodes();
    if (!nodes.length) return null;
    const place = { document: this.#choice.document, first: unitsOf(nodes[0])[0], last: unitsOf(nodes.at(-1))[1] };
    const texts = nodes.flatMap((node) => [...(node.cells ?? [node])]).map((part) => part.textContent.trim());
    return { place, text: texts.join(" ") };
  }

  #choose(choice) {
    this.#choice = choice;
    const chosen = this.#chosen();
    this.#viewer.highlight(chosen?.place);
    $("marking-choice").textContent = chosen ? `Chosen: “${shortened(chosen.text, 70)}”` : HELP;
    $("save-mark").disabled = $("extend-mark").disabled = !chosen;
  }

  #pick(anchor, end) {
    this.#choose({ document: this.#viewer.shown.document, anchor: unitsOf(anchor)[0], end: unitsOf(end)[0] });
  }

  #node(unit) {
    return this.#viewer.nodesIn({ document: this.#choice?.document, first: unit, last: unit })[0];
  }

  #moveTo(node, extend) {
    getSelection().removeAllRanges();
    this.#pick((extend && this.#node(this.#choice?.anchor)) || node, node);
    node.scrollIntoView({ block: "nearest" });
  }

  #beside(node, step) {
    const { nodes } = this.#viewer;
    return nodes[nodes.indexOf(node) + step] ?? node;
  }

  #followSelection() {
    const selection = getSelection();
    if (!this.active || selection.isCollapsed) return false;
    const nodes = this.#viewer.nodes.filter((node) => covers(selection.getRangeAt(0), node));
    if (nodes.length) this.#pick(nodes[0], nodes.at(-1));
    return nodes.length > 0;
  }

  #onClick({ target, shiftKey, pointerType }) {
    const node = target.closest("[data-first]");
    const dragged = pointerType !== "touch" && !shiftKey && this.#followSelection();
    if (this.active && node && !dragged) this.#moveTo(node, shiftKey);
  }

  #onKey(event) {
    if (!this.active || event.target !== $("text")) return;
    if (event.key === "Escape") this.stop();
    else if (event.key === "Enter") this.#save();
    else if (event.key in STEPS) this.#step(STEPS[event.key], event.shiftKey);
    else return;
    event.preventDefault();
  }

  #step(step, extend) {
    const end = this.#node(this.#choice?.end);
    const { top } = $("text").getBoundingClientRect();
    const node = end ? this.#beside(end, step) : this.#viewer.nodes.find((n) => n.getBoundingClientRect().bottom > top);
    if (node) this.#moveTo(node, extend);
  }

  #addNext() {
    const nodes = this.#chosenNodes();
    this.#pick(nodes[0], nodes[0]);
    this.#moveTo(this.#beside(nodes.at(-1), 1), true);
  }

  #save() {
    if (this.#chosen()) this.stop(this.#chosen());
  }
}
