// Small pieces that several screens share.

import { h } from "./dom.js";

export const number = (value) => value.toLocaleString("en");
export const signed = (value) => (value > 0 ? "+" : value < 0 ? "−" : "") + number(Math.abs(value));
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (seconds) =>
  seconds >= 60 && seconds % 60 === 0 ? counted(seconds / 60, "minute") : counted(seconds, "second");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const presetTitle = (preset) => preset.split("-").map(capital).join(" ");

export function button(selector, label, onclick, props = {}) {
  return h(`button${selector}`, { type: "button", key: label, onclick, ...props }, label);
}

/** Typing then replaces a field's number, and does not join on to it. */
export const selectsOnFocus = { onfocus: ({ target }) => target.select() };

export function toggle(label, checked, onchange) {
  const props = { type: "checkbox", role: "switch", checked };
  const input = h("input", { ...props, onchange: (event) => onchange(event.target.checked) });
  return h("label.toggle", input, label);
}

export function amount(value) {
  return h("b.amount", { is: { up: value > 0, down: value < 0 } }, signed(value));
}

/** A name is isolated, so that a right-to-left one cannot reorder the sentence around it. */
export function named(name) {
  return h("bdi", name);
}

export function fan(selector, cards) {
  return h(`.fan${selector}`, cards);
}

export function cardBack(key) {
  return h("span.card.back", { key });
}

/** A card that can be picked. `face` is how it looks otherwise. */
export function pickable(face, picked, onclick) {
  const props = { ...face.props, role: null, type: "button", "aria-pressed": picked, onclick };
  return { ...face, tag: "button", props };
}
