// All that the page knows. Changing it through `update` redraws the screen.

import { capital } from "./parts.js";

export const state = {
  online: false,
  naming: false,
  games: null, // what the room offers
  waits: { silence: 12 }, // the room's, in seconds, once it has said
  you: null,
  lobby: null,
  table: null,
  received: 0, // when `table` came, which its clock counts from
  history: [],
  historyFailed: false,
  review: null,
  step: 0,
  opening: {}, // by game: the options for a new table
  picked: [], // cards
  stake: 0,
  typedBet: null, // the bet field's text, until the room has accepted it
  lastResult: null, // the table's previous game, while it is shown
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
