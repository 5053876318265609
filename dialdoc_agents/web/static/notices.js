// What is going on, and what went wrong. An error stays until it is dismissed, or the same thing is tried again.

import { $, button, element } from "./dom.js";

const errors = new Map();
const doing = new Map();

export function dismiss(topic) {
  errors.get(topic)?.remove();
  errors.delete(topic);
}

export function report(topic, message) {
  dismiss(topic);
  errors.set(topic, element("p", { className: "error" }, element("span", {}, message), button("Dismiss", () => dismiss(topic))));
  $("notices").append(errors.get(topic));
}

export function status(topic, message) {
  if (message) doing.set(topic, message);
  else doing.delete(topic);
  $("status").textContent = [...doing.values()].join(" ");
}

// Does `work`. If that fails, says so after `failure`, which names what was not done.
export async function attempt(topic, failure, work) {
  dismiss(topic);
  try {
    await work();
  } catch (error) {
    report(topic, `${failure} ${error.message}`);
  }
}
