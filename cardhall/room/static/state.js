// All that the page knows. Changing it through `update` redraws the screen.

import { capital } from "./parts.js";

const MOST_NOTICES = 3;

/** The move that is being put together: cards, or the stake field's text and a hinted side. */
export const NOTHING_CHOSEN = { picked: [], stake: "", side: null };

export const state = {
  online: false,
  naming: false,
  games: null, // what the room offers
  waits: { silence: 12 }, // the room's, in seconds, once it has said
  you: null,
  lobby: null,
  table: null,
  away: false, // gone from this tab to a review in another
  received: 0, // when `table` came, which its clock counts from
  history: [],
  historyFailed: false,
  review: null, // the finished game that is being stepped through
  coach: null, // what the coach makes of it
  coachFailure: null,
  chartsLoss: true, // or else the standing
  frame: 0, // the place in it
  viewpoint: 0, // the seat that it is seen from
  opening: {}, // by game: the options for a new table
  ...NOTHING_CHOSEN,
  typedBet: null, // the bet field's text, until the room has accepted it
  seenBet: 1, // the table's bet, once it has been on the screen long enough to be read
  agentChoice: null, // { seat, agent } that keys have stepped to, and not yet seated
  dialog: null, // { title, content, next } of the sheet that lies over the screen
  notices: [],
  warnedAt: null, // the turn at which the clock's warning was put away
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

/**
 * It stays until the visitor's next click or key. `about` may give the number of a finished `game`,
 * or say that it names `cards`: in any other notice, "JD" is somebody's name.
 */
export function notify(words, about = {}) {
  const text = capital(words);
  const others = state.notices.filter((each) => each.text !== text);
  update({ notices: [...others, { text, ...about }].slice(-MOST_NOTICES) });
}

/** What remains of a time span that the table's last message gave. */
export function secondsLeft(span) {
  return Math.max(span - (performance.now() - state.received) / 1000, 0);
}
