// The rules of a table, or of one that is about to be opened: { game, preset }.

import { h } from "./dom.js";
import { GAMES } from "./games.js";
import { button, duration, presetTitle } from "./parts.js";
import { state, update } from "./state.js";

const item = (text) => h("li", text);

function title({ game, preset }) {
  return `${preset ? presetTitle(preset) : state.games[game].title} rules`;
}

function list({ game, preset }) {
  const { rules, presets } = state.games[game];
  return h("ul.rules", (presets[preset] ?? rules).map(item));
}

function timeRules(clock) {
  const { patience, grace } = state.waits;
  return [
    clock
      ? `You have ${duration(clock)} for a move. When the clock runs out, the room moves for you.`
      : `While another person is seated, a clock gives you ${duration(patience)} for a move. ` +
        "When it runs out, an agent plays for you until you take your seat back.",
    `If you stand up in a game, or are away for ${duration(grace)}, an agent plays for you. ` +
      "The result is still yours.",
  ];
}

function showRules(table, next) {
  const { game } = table;
  const room = [...timeRules(state.games[game].clock), `Keys: ${GAMES[game].keyHelp}`];
  const content = [h("h2", title(table)), list(table), h("ul.rules.minor", room.map(item))];
  localStorage.setItem(`read ${game}`, "yes");
  update({ dialog: { title: "Rules", content, next } });
}

export function rulesButton(table) {
  const label = [h("span.long", "Rules"), h("span.short", "?")];
  return button(".help", label, () => showRules(table), { key: "rules", "aria-label": "Rules" });
}

export function rulesPanel(table) {
  return h("details.panel", h("summary", title(table)), list(table));
}

/** A newcomer to a game with a clock reads its rules before that can start. */
export function afterRules(game, next) {
  if (state.games[game].clock && !localStorage.getItem(`read ${game}`)) showRules({ game }, next);
  else next();
}
