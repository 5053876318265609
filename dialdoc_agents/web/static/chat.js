// The conversation pane, and the calls to the API.

import { $, button, element } from "./dom.js";
import { Viewer } from "./viewer.js";

let conversation = null;
let queue = Promise.resolve();
const viewer = new Viewer((index) => call("GET", `/documents/${index}`));
const percent = (share) => `${Math.round(100 * share)}%`;

async function request(method, path, body) {
  const json = body && !(body instanceof Blob);
  const headers = json ? { "Content-Type": "application/json" } : {};
  const response = await fetch(path, { method, headers, body: json ? JSON.stringify(body) : body });
  const content = response.status === 204 ? null : await response.json().catch(() => ({}));
  if (response.ok) return content;
  const message = typeof content.detail === "string" ? content.detail : `The server answered ${response.status}.`;
  throw new Error(message);
}

const call = (method, path, body) => request(method, `api/conversations/${conversation.id}${path}`, body);

// Runs one thing at a time, and shows what is going on or what went wrong.
function run(doing, work) {
  const say = (textContent, className = "") => Object.assign($("status"), { textContent, className });
  queue = queue
    .then(() => say(doing))
    .then(work)
    .then(() => say(""), (error) => say(error instanceof TypeError ? "The server can't be reached." : error.message, "error"));
}

async function begin(info) {
  conversation = info;
  $("messages").replaceChildren();
  await viewer.list(info.documents);
  $("question").focus();
}

const start = async () => begin(await request("POST", "api/conversations"));

function add(node) {
  $("messages").append(node);
  node.scrollIntoView({ block: "nearest" });
  return node;
}

const link = (label, answer) => button(label, () => run("", () => viewer.show(answer.place)), "link");

function ratingControls(path) {
  const rating = {};
  const save = (change) => run("Saving…", () => call("PUT", path, Object.assign(rating, change)));
  const choices = {};
  const press = (name, value) => choices[name].forEach((node, at) => (node.ariaPressed = (at === 0) === value));
  const question = (name, label) => {
    choices[name] = [true, false].map((value) =>
      button(value ? "Yes" : "No", () => {
        press(name, value);
        save({ [name]: value, ...(name === "right_span" && value && { correction: null }) });
      }));
    press(name, null);
    return element("span", { role: "group", ariaLabel: label }, label, ...choices[name]);
  };
  const mark = button("Mark the right span", async () => {
    const correction = await viewer.mark();
    $("question").focus();
    if (!correction) return;
    press("right_span", false);
    mark.textContent = "Marked. Change it";
    save({ right_span: false, correction });
  });
  return element("div", { className: "rating" }, question("right_span", "Right span?"), question("good_reply", "Good reply?"), mark);
}

function answerCard(answer, label, ratingPath) {
  const card = element("div", { className: "answer" }, element("p", {}, element("b", {}, label), answer.reply));
  if (answer.place) {
    const citation = [answer.document, answer.page && `page ${answer.page}`, answer.heading].filter(Boolean).join(" · ");
    const others = answer.runners_up.map((other) => link(`${percent(other.confidence)} · ${other.span}`, other));
    card.append(
      link(citation, answer),
      element("details", {}, element("summary", {}, "Confidence and runners-up"), `${percent(answer.confidence)} sure of this span.`, ...others),
    );
  }
  if (conversation.rating) card.append(ratingControls(ratingPath));
  return card;
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  const text = $("question").value.trim();
  if (!text) return;
  $("question").value = "";
  run("Reading…", async () => {
    const bubble = add(element("div", { className: "user" }, text));
    const { turn, answers } = await call("POST", "/turns", { text }).catch((error) => {
      bubble.remove();
      $("question").value ||= text;
      throw error;
    });
    answers.forEach((answer, at) =>
      add(answerCard(answer, answers.length > 1 ? `${"AB"[at]}: ` : "", `/turns/${turn}/answers/${at}/rating`)));
    await viewer.show(answers[0].place);
  });
};

$("files").onchange = ({ target }) => {
  const files = [...target.files];
  target.value = "";
  run("Reading the upload…", async () => {
    const failures = [];
    for (const file of files) {
      await call("POST", `/documents?name=${encodeURIComponent(file.name)}`, file).then(begin, (error) => failures.push(error.message));
    }
    if (failures.length) throw new Error(failures.join(" "));
  });
};

$("upload").onclick = () => $("files").click();
$("documents").onchange = ({ target }) => run("", () => viewer.open(Number(target.value)));
$("reset").onclick = () => run("", () => (conversation ? call("POST", "/reset").then(begin, start) : start()));
run("Starting…", start);
