// Text reaches the page only through here, as text nodes, and never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const button = (label, onclick, className = "") => element("button", { type: "button", onclick, className }, label);

export function shortened(text, most = 120) {
  const characters = [...text.trim().replace(/\s+/g, " ")];
  if (characters.length <= most) return characters.join("");
  return `${characters.slice(0, most / 2).join("")} … ${characters.slice(-most / 2).join("")}`;
}
