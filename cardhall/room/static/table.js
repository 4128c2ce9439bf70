// A live table: its seats, the game on it, and what the visitor can do there.

import { betweenGames, lastResultButton, scoreSheet } from "./between-games.js";
import { keepsFocus } from "./clicks.js";
import { h } from "./dom.js";
import { felt, logPanel, plate } from "./felt.js";
import { GAMES } from "./games.js";
import { button, counted, number, presetTitle, signed } from "./parts.js";
import { afterRules, rulesButton, rulesPanel } from "./rules.js";
import { ask } from "./socket.js";
import { secondsLeft, state, update } from "./state.js";

const HURRY_SECONDS = 10;
const LONG_HURRY_SECONDS = 30; // in a game whose clock runs only while others wait

let choosingByKey = false; // in a menu of agents

/** The game as the visitor has it. `me` counts among those dealt in. */
function situation({ deal, seats, seat, running, pause, hint }) {
  const me = deal?.private.findIndex(Boolean) ?? -1;
  const playing = running && me >= 0 && !seats[seat].gone;
  const myTurn = playing && deal.mover === me;
  // A hint is about the next round, so it cuts a reveal short.
  return { deal, me, playing, myTurn, revealing: secondsLeft(pause) > 0 && hint === null };
}

export function tableScreen() {
  const { table } = state;
  const game = GAMES[table.game];
  const now = situation(table);
  const seats = table.seats.map((each, seat) => (each ? takenSeat(seat, now) : emptySeat(seat)));
  return h(
    "main.table",
    { key: "table", "data-turn": table.turn },
    felt(table.game, seats, table.seat ?? 0, table.running ? game.centre(now) : betweenGames(table)),
    h("aside", scoreSheet(table), logPanel(game, table.deal), table.preset && rulesPanel(table)),
  );
}

export function tableKey(event) {
  const game = GAMES[state.table.game];
  const now = situation(state.table);
  const onOtherControl = event.target.matches("a, summary, button:not(.card)");
  if (!now.playing || (event.key === "Enter" && onOtherControl)) return null;
  const keys = {
    arrowleft: () => focusCard(-1),
    arrowright: () => focusCard(1),
    h: () => now.myTurn && ask("hint"),
    ...game.keys(now),
  };
  return keys[event.key.toLowerCase()];
}

function focusCard(step) {
  const cards = [...document.querySelectorAll("button.card")];
  const at = cards.indexOf(document.activeElement);
  cards.at(at < 0 ? Math.min(step, 0) : (at + step) % cards.length)?.focus();
}

export function tableToolbar() {
  const { table } = state;
  const { title } = state.games[table.game];
  const facts = [
    `Table ${table.number}`,
    table.mode,
    table.preset && presetTitle(table.preset),
    table.practice && "practice",
    table.for_money && `bet ${number(table.bet)} a card`,
    table.observers > 0 && counted(table.observers, "observer"),
  ];
  return h(
    ".toolbar",
    h(".what", h("h1", title), h("small", facts.filter(Boolean).join(" · "))),
    GAMES[table.game].switches?.(),
    lastResultButton(table),
    rulesButton(table),
    seatButton(table),
  );
}

/** Sitting down accepts the bet that the visitor has seen. */
function sit(seat) {
  const bet = state.seenBet;
  afterRules(state.table.game, () => ask("sit", { seat, bet }));
}

function seatButton({ seat, seats }) {
  if (seat === null)
    return button(".primary", "Sit", () => sit(), { disabled: seats.every(Boolean) });
  if (seats[seat].gone) return button(".primary", "Take my seat back", () => sit());
  return button("", "Stand up", () => ask("stand"));
}

function emptySeat(seat) {
  return [
    button(".vacant", `Sit in seat ${seat + 1}`, () => sit(seat)),
    state.table.may_arrange && agentMenu(seat),
  ];
}

/** Keys change a menu's value at every step, so their choice waits for Enter or for Add. */
function agentMenu(seat) {
  const chosen = state.agentChoice?.seat === seat ? state.agentChoice.agent : "";
  const add = (agent) => {
    update({ agentChoice: null });
    if (agent) ask("agent", { seat, agent });
  };
  const onchange = ({ target }) => {
    const agent = target.value;
    update({ agentChoice: { seat, agent } });
    if (!choosingByKey) add(agent);
  };
  const onkeydown = (event) => {
    choosingByKey = true;
    if (event.key !== "Enter" || !chosen) return;
    event.preventDefault();
    add(chosen);
  };
  const onpointerdown = () => (choosingByKey = false);
  const option = ([value, agent]) => h("option", { value, title: agent.description }, agent.title);
  return h(
    ".row.agents",
    h(
      "select",
      { "aria-label": `Agent for seat ${seat + 1}`, value: chosen, onchange, onkeydown, onpointerdown },
      h("option", { value: "" }, "Add an agent"),
      Object.entries(state.games[state.table.game].agents).map(option),
    ),
    chosen && button(".primary", "Add", () => add(chosen)),
  );
}

function takenSeat(seat, now) {
  const { table } = state;
  const { deal } = now;
  const game = GAMES[table.game];
  const occupant = table.seats[seat];
  const place = deal?.places.indexOf(seat) ?? -1;
  const inGame = table.running && place >= 0;
  const active = inGame && deal.mover === place;
  const own = inGame && place === now.me && now.playing;
  const shown = place >= 0 && deal.names[place] === occupant.name;
  const removable = occupant.agent && table.may_arrange && !inGame;
  const remove = { "aria-label": `Send ${occupant.name} away` };
  const extra = [
    active && table.clock !== null && clock(table),
    removable && button(".remove", "×", () => ask("agent", { seat, agent: null }), remove),
    inGame && game.score(deal, place),
  ];
  return [
    plate(seat, occupant, { active, notes: notes(occupant, table), extra }),
    own ? game.controls(now, hintButton(now)) : shown && game.holding(now, place),
    own && now.myTurn && table.hint?.length > 0 && hints(game, table.hint),
  ];
}

function notes(occupant, { for_money, preset }) {
  const { missed_moves: missed, sits_out } = occupant;
  return [
    occupant.agent ? !preset && "agent" : for_money && `$${number(occupant.money)}`,
    preset && `score ${signed(occupant.points)}`,
    missed.length > 1 ? `${missed.at(-1)} (${missed.length} moves missed)` : missed[0],
    occupant.gone ? "played for" : occupant.away && !sits_out && "away",
    !occupant.dealt_in && (sits_out ? `sits out: ${sits_out}` : "next deal"),
  ];
}

function timeLeft({ game, clock }) {
  const own = state.games[game].clock;
  const seconds = Math.ceil(Math.min(secondsLeft(clock), own ?? Infinity));
  return { seconds, hurry: seconds <= (own ? HURRY_SECONDS : LONG_HURRY_SECONDS) };
}

function clock(table) {
  const { seconds, hurry } = timeLeft(table);
  const minutes = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return h("span.clock", { role: "timer", is: { hurry } }, seconds < 60 ? seconds : minutes);
}

/** Its words stay the same while the clock counts, so that a screen reader says them once. */
export function clockWarning() {
  const { table } = state;
  if (table.clock === null || state.warnedAt === table.turn) return null;
  return situation(table).myTurn && timeLeft(table).hurry && "Your time is running out";
}

function hintButton({ myTurn }) {
  const thinking = state.table.hint?.length === 0;
  const props = { disabled: !myTurn || thinking, title: "Ask the champion (H)", ...keepsFocus };
  return state.table.hints && button("", thinking ? "Thinking…" : "Hint", () => ask("hint"), props);
}

function hints(game, advice) {
  const take = (move, control) => {
    control.blur(); // so that Enter plays it
    game.takeHint(move);
  };
  const hint = ({ move, probability }) =>
    h(
      "button",
      { onclick: (event) => take(move, event.currentTarget) },
      game.describe(move),
      h("small", `${Math.round(100 * probability)}%`),
    );
  return h(".hints", h("small", "The champion plays"), advice.map(hint));
}
