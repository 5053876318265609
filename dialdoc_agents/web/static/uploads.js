// The conversation's documents: adding and removing uploads, and saying what could not be read.

import { $, element } from "./dom.js";
import { attempt, dismiss, report, status } from "./notices.js";

export class Uploads {
  done = Promise.resolve(); // when every change so far has been made
  #api;
  #viewer;
  #marker;
  #info = null;

  constructor(api, viewer, marker) {
    this.#api = api;
    this.#viewer = viewer;
    this.#marker = marker;
    $("upload").onclick = $("choose").onclick = () => $("files").click();
    $("files").onchange = ({ target }) => {
      this.#addAll(target.files);
      target.value = "";
    };
    document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    document.ondrop = (event) => {
      if (event.dataTransfer.files.length) event.preventDefault();
      this.#addAll(event.dataTransfer.files);
    };
    $("remove").onclick = () => {
      const { document } = viewer.shown;
      this.done = this.done.then(() => viewer.has(document) && this.#remove(document));
    };
  }

  get any() {
    return this.#info?.documents.slice(this.#info.served).some((name) => name !== null);
  }

  list(info) {
    this.#info = info;
    this.#viewer.list(info);
    $("files").accept = info.formats.join(",");
    $("formats").textContent = `${info.formats.join("  ")}, up to ${this.#limit}`;
    const { length } = info.skipped;
    $("skipped").hidden = !length;
    $("skipped").firstChild.textContent = `Not everything was read: ${length} ${length === 1 ? "note" : "notes"}`;
    $("skipped").lastChild.replaceChildren(...info.skipped.map((message) => element("li", {}, message)));
  }

  get #limit() {
    return `${this.#info.upload_bytes / 1e6} MB`;
  }

  #addAll(files) {
    for (const file of files) this.done = this.done.then(() => this.#add(file));
  }

  async #add(file) {
    const topic = `upload ${file.name}`;
    dismiss(topic);
    status("upload", `Reading ${file.name}…`);
    try {
      if (file.size > this.#info?.upload_bytes) throw new Error(`It is over ${this.#limit}.`);
      const info = await this.#api.send(`/documents?name=${encodeURIComponent(file.name)}`, file);
      this.list(info);
      if (!this.#marker.active) await this.#viewer.open(info.added);
    } catch (error) {
      report(topic, error.message.includes(file.name) ? error.message : `Can't add ${file.name}. ${error.message}`);
    }
    status("upload", "");
  }

  #remove(document) {
    return attempt("remove", `Can't remove ${this.#info.documents[document]}.`, async () => {
      this.list(await this.#api.call("DELETE", `/documents/${document}`));
      await this.#viewer.openFirst();
    });
  }
}
