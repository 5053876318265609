// An answer's rating. The controls show only what the server has saved.

import { button, element, shortened } from "./dom.js";

const UNRATED = { right_span: null, good_reply: null, correction: null, no_answer: false, marked: null };
const UNCORRECTED = { correction: null, no_answer: false, marked: null };

// `put` saves a rating, `mark` lets the person choose a span, and `show` shows a place.
export function ratingControls(answer, { put, mark, show }) {
  let saved = answer.rating ?? UNRATED;
  let saving = Promise.resolve();
  const toggles = new Map(); // each button, and whether a rating has it pressed
  const outcome = element("p", { role: "status" });

  function render() {
    for (const [node, isPressed] of toggles) node.ariaPressed = isPressed(saved);
    const marked = saved.correction && button(`Marked: “${shortened(saved.marked)}”`, () => show(saved.correction), "link");
    outcome.replaceChildren(marked || "");
  }

  function save(change) {
    saving = saving.then(async () => {
      const { marked, ...rating } = { ...saved, ...change };
      outcome.replaceChildren("Saving…");
      try {
        await put(rating);
        saved = { ...rating, marked };
        render();
      } catch (error) {
        render();
        outcome.append(element("span", { className: "error" }, `Not saved. ${error.message} `, button("Try again", () => save(change))));
      }
    });
  }

  function toggle(label, isPressed, onclick) {
    const node = button(label, onclick);
    toggles.set(node, isPressed);
    return node;
  }

  function question(label, name, yes = {}, no = {}) {
    const choice = (text, value, more) => toggle(text, (rating) => rating[name] === value, () => save({ [name]: value, ...more }));
    return element("span", { role: "group", ariaLabel: label }, label, choice("Yes", true, yes), choice("No", false, no));
  }

  const marking = button("Mark the right span", async () => {
    const chosen = await mark();
    if (chosen) save({ right_span: false, no_answer: false, correction: chosen.place, marked: chosen.text });
  });
  const none = toggle("The documents have no answer", (rating) => rating.no_answer, () =>
    save(saved.no_answer ? { no_answer: false } : { ...UNCORRECTED, right_span: false, no_answer: true }));

  let controls = [question("Good reply?", "good_reply"), marking];
  if (answer.place) controls = [question("Right span?", "right_span", UNCORRECTED), ...controls, none];
  if (answer.declined) {
    controls = [question("Right to decline?", "right_span", { ...UNCORRECTED, no_answer: true }, { no_answer: false }), marking];
  }
  render();
  return element("div", { className: "rating" }, ...controls, outcome);
}
