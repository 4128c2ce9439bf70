// All that the page knows. Changing it through `update` redraws the screen.

import { capital } from "./parts.js";

export const state = {
  online: false,
  naming: false,
  games: null, // what the room offers
  you: null,
  lobby: null,
  table: null,
  received: 0, // when `table` came, which its clock counts from
  history: [],
  review: null,
  step: 0,
  opening: {}, // by game: the options for a new table
  picked: [], // cards
  stake: 0,
  notice: null,
  // Kept between visits.
  order: localStorage.getItem("order") ?? "rank",
  tracker: localStorage.getItem("tracker") ?? "on",
};

const changes = new EventTarget();

export function update(values = {}) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}

export function onChange(listener) {
  changes.addEventListener("change", listener);
}

export function prefer(name, value) {
  localStorage.setItem(name, value);
  update({ [name]: value });
}

/** It stays until the visitor's next click or key. */
export function notify(text) {
  update({ notice: capital(text) });
}

/** What remains of a time span that the table's last message gave. */
export function secondsLeft(span) {
  return Math.max(span - (performance.now() - state.received) / 1000, 0);
}
