// All that the page knows. Changing it through `update` redraws the screen.

const NOTICE_MS = 5000;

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
let noticeTimer;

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

export function notify(text) {
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => update({ notice: null }), NOTICE_MS);
  update({ notice: text[0].toUpperCase() + text.slice(1) });
}

/** What remains of a time span that the table's last message gave. */
export function secondsLeft(span) {
  return Math.max(span - (performance.now() - state.received) / 1000, 0);
}
