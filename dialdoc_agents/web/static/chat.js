// The conversation pane: sends questions in order, and keeps its turns the same as the server's.

import { $, element, shortened } from "./dom.js";
import { dismiss, report, status } from "./notices.js";

const CANCELLED = 409;
const POLL_MILLISECONDS = 500;

export class Chat {
  turns = [];
  #api;
  #answers;
  #uploads;
  #queue = Promise.resolve();
  #waiting = new AbortController();

  constructor(api, answers, uploads) {
    this.#api = api;
    this.#answers = answers;
    this.#uploads = uploads;
    $("cancel").onclick = () => this.#cancel();
    $("ask").onsubmit = (event) => {
      event.preventDefault();
      const text = $("question").value.trim();
      $("question").value = "";
      if (text) this.#wait(text, (signal) => this.#ask(text, signal));
    };
  }

  // Shows a conversation as the server has it, with any turn that was under way when the page was left.
  restore(info) {
    this.#clear();
    if (info.pending) this.#wait(info.pending, (signal) => this.#awaitPending(info, signal));
    return this.#add(info.turns);
  }

  stopWaiting() {
    this.#waiting.abort();
    this.#waiting = new AbortController();
  }

  #clear() {
    this.turns = [];
    $("turns").replaceChildren();
  }

  async #add(turns) {
    if (!turns.length) return;
    this.turns.push(...turns);
    $("turns").append(...turns.map((turn) => this.#answers.turn(turn)));
    const newest = $("turns").lastChild;
    const reveal = () => [newest, newest.querySelector(".citation")].forEach((node) => node?.scrollIntoView({ block: "nearest" }));
    reveal();
    await this.#answers.follow(turns.at(-1).answers.find((answer) => answer.place)?.place);
    reveal(); // on a phone, the document has taken some of the room
  }

  #catchUp({ turns }) {
    if (this.turns.some(({ text }, at) => turns[at]?.text !== text)) this.#clear();
    this.#add(turns.slice(this.turns.length));
  }

  async #ask(text, signal) {
    await Promise.race([this.#uploads.done, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
    const turn = await this.#api.send("/turns", { text }, signal);
    return turn.turn === this.turns.length ? { turns: [...this.turns, turn] } : this.#api.call("GET", "", null, signal);
  }

  async #awaitPending(before, signal) {
    let info = before;
    while (info.pending && info.turns.length === before.turns.length) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      info = await this.#api.call("GET", "", null, signal);
    }
    if (info.turns.length === before.turns.length) throw new Error("Send it again.");
    return info;
  }

  // Shows a question while `work` gets the turns that answer it. If that fails, the question goes back in its box.
  #wait(text, work) {
    const { signal } = this.#waiting;
    const bubble = $("waiting").appendChild(element("div", { className: "user" }, text));
    dismiss("turn");
    this.#showWaiting();
    bubble.scrollIntoView({ block: "nearest" });
    this.#queue = this.#queue.then(async () => {
      try {
        signal.throwIfAborted();
        const info = await work(signal);
        bubble.remove();
        this.#catchUp(info);
      } catch (error) {
        bubble.remove();
        $("question").value ||= text;
        if (!signal.aborted && error.status !== CANCELLED) report("turn", `No answer to “${shortened(text)}”. ${error.message}`);
      }
      this.#showWaiting();
    });
  }

  #showWaiting() {
    $("cancel").hidden = !$("waiting").hasChildNodes();
    status("turn", $("cancel").hidden ? "" : "Looking for the answer…");
  }

  // The answer may have come just before, so the server is asked what stands.
  #cancel() {
    this.stopWaiting();
    $("question").focus();
    const { signal } = this.#waiting;
    this.#queue = this.#queue
      .then(() => this.#api.call("POST", "/cancel", null, signal))
      .then((info) => this.#catchUp(info), (error) => signal.aborted || report("turn", `The turn may still go on. ${error.message}`));
  }
}
