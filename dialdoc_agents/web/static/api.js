// This tab's conversation on the server. The tab remembers its id, so that Reload and Back return to it.

const KEY = "dialdoc.conversation";

async function request(method, path, body, signal) {
  const json = body && !(body instanceof Blob);
  const headers = json ? { "Content-Type": "application/json" } : {};
  let response, text;
  try {
    response = await fetch(`api/conversations${path}`, { method, headers, signal, body: json ? JSON.stringify(body) : body });
    text = await response.text();
  } catch {
    throw new Error("The server can't be reached.");
  }
  const content = response.headers.get("Content-Type") === "application/json" && text ? JSON.parse(text) : null;
  if (response.ok) return content;
  const message = typeof content?.detail === "string" ? content.detail : `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export class Api {
  id = sessionStorage.getItem(KEY);
  #onStart;
  #isEmpty;

  constructor({ onStart, isEmpty }) {
    this.#onStart = onStart;
    this.#isEmpty = isEmpty;
  }

  async start() {
    const info = await request("POST", "");
    sessionStorage.setItem(KEY, (this.id = info.id));
    this.#onStart(info);
  }

  call(method, path, body, signal) {
    return request(method, `/${this.id}${path}`, body, signal);
  }

  // For a question or an upload. If the conversation has ended with nothing in it, a new one will do as well.
  async send(path, body, signal) {
    try {
      return await this.call("POST", path, body, signal);
    } catch (error) {
      if (error.status !== 404 || !this.#isEmpty()) throw error;
      await this.start();
      return this.call("POST", path, body, signal);
    }
  }
}
