// A turn on the page: the question, and a card for each answer with its source and its rating.

import { button, element, shortened } from "./dom.js";
import { layOut } from "./layout.js";
import { report } from "./notices.js";
import { ratingControls } from "./rating.js";

const percent = (share) => `${Math.round(100 * share)}%`;

export class Answers {
  rated = false;
  #api;
  #viewer;
  #marker;

  constructor(api, viewer, marker) {
    this.#api = api;
    this.#viewer = viewer;
    this.#marker = marker;
  }

  turn(turn) {
    const cards = turn.answers.map((_, side) => this.#card(turn, side));
    return element("div", { className: "turn" }, element("div", { className: "user" }, turn.text), ...cards);
  }

  // For a new answer, which must not move the text under someone who is marking it.
  async follow(place) {
    if (this.#marker.active) return;
    if (place && this.#viewer.has(place.document)) await this.#show(place);
    else this.#viewer.highlight(null);
  }

  async #show(place) {
    if (!this.#viewer.has(place.document)) return report("document", "That document has been removed.");
    if (!(await this.#viewer.open(place.document, place.first, place.last))) return this.#marker.active || this.#viewer.highlight(null);
    if (!this.#marker.active) this.#viewer.highlight(place);
    this.#viewer.scrollTo(place);
  }

  #link(label, place, className = "") {
    return button(label, () => this.#show(place), `link ${className}`);
  }

  #card(turn, side) {
    const answer = turn.answers[side];
    const label = turn.answers.length > 1 ? "AB"[side] : "";
    const citation = [answer.document, answer.page && `page ${answer.page}`, answer.heading].filter(Boolean).join(" · ");
    const reply = answer.quote ? layOut(answer.quote, { labelPages: false }) : element("p", { className: "plain" }, answer.reply);
    const card = element(
      "div",
      { className: "answer" },
      label && element("b", { className: "side" }, label),
      answer.place ? this.#link(citation, answer.place, "citation") : "",
      element("div", { className: "reply laid-out" }, reply),
      answer.span && !answer.quote ? element("blockquote", { className: "plain" }, answer.span) : "",
      answer.note ? element("p", { className: "note" }, answer.note) : "",
      answer.place && answer.confidence !== null ? this.#runnersUp(answer) : "",
    );
    const controls = {
      put: (rating) => this.#api.call("PUT", `/turns/${turn.turn}/answers/${side}/rating`, rating),
      mark: () => this.#mark(card, `Marking ${label ? `answer ${label}` : "the answer"} to “${shortened(turn.text, 60)}”`),
      show: (place) => this.#show(place),
    };
    if (this.rated) card.append(ratingControls(answer, controls));
    return card;
  }

  #runnersUp({ confidence, runners_up }) {
    const others = runners_up.map((other) => this.#link(`${percent(other.confidence)} · ${shortened(other.span, 200)}`, other.place));
    return element("details", {}, element("summary", {}, "Confidence and runners-up"), `${percent(confidence)} sure of this span.`, ...others);
  }

  async #mark(card, what) {
    const opener = document.activeElement;
    const choosing = this.#marker.start(what);
    document.querySelector(".being-marked")?.classList.remove("being-marked");
    card.classList.add("being-marked");
    const chosen = await choosing;
    if (!this.#marker.active) {
      card.classList.remove("being-marked");
      opener.focus();
    }
    return chosen;
  }
}
