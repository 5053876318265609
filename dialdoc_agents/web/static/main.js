// Puts the page together, and starts or resumes its conversation.

import { Answers } from "./answers.js";
import { Api } from "./api.js";
import { Chat } from "./chat.js";
import { $ } from "./dom.js";
import { Marker } from "./marker.js";
import { attempt, report } from "./notices.js";
import { Uploads } from "./uploads.js";
import { Viewer } from "./viewer.js";

const DRAFT = "dialdoc.question";

const api = new Api({ onStart: show, isEmpty: () => !chat.turns.length && !uploads.any });
const viewer = new Viewer(api);
const marker = new Marker(viewer);
const answers = new Answers(api, viewer, marker);
const uploads = new Uploads(api, viewer, marker);
const chat = new Chat(api, answers, uploads);

async function show(info) {
  marker.stop();
  viewer.highlight(null);
  answers.rated = info.rating;
  $("recorded").hidden = !info.rating;
  uploads.list(info);
  await chat.restore(info);
  await viewer.openFirst();
}

// Goes on with the conversation. Only if the server no longer has it does another take its place.
async function carryOn(method, path, loss) {
  if (!api.id) return api.start();
  try {
    await show(await api.call(method, path));
  } catch (error) {
    if (error.status !== 404) throw error;
    await api.start();
    if (loss) report("ended", `The server has restarted, or has ended the conversation, so ${loss} gone.`);
  }
}

$("reset").onclick = () => {
  chat.stopWaiting();
  $("question").focus();
  attempt("start", "Can't start a new chat.", () => carryOn("POST", "/reset", uploads.any && "its uploads are"));
};

addEventListener("pagehide", () => sessionStorage.setItem(DRAFT, $("question").value));
$("question").value ||= sessionStorage.getItem(DRAFT) ?? "";
uploads.done = attempt("start", "Can't open the chat.", () => carryOn("GET", "", "any earlier chat and uploads are"));
