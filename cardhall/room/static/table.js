// A live table: its seats, the game on it, and what the visitor can do there.

import { h } from "./dom.js";
import { felt, headline, logPanel, plate } from "./felt.js";
import { GAMES } from "./games.js";
import { button, counted, number } from "./parts.js";
import { ask } from "./socket.js";
import { secondsLeft, state } from "./state.js";

const HURRY_SECONDS = 10;

/** The game as the visitor has it. `me` counts among those dealt in. */
function situation({ deal, seats, seat, running, pause }) {
  const me = deal?.private.findIndex(Boolean) ?? -1;
  const playing = running && me >= 0 && !seats[seat].gone;
  const myTurn = playing && deal.mover === me;
  return { deal, me, playing, myTurn, revealing: secondsLeft(pause) > 0 };
}

export function tableScreen() {
  const { table } = state;
  const game = GAMES[table.game];
  const now = situation(table);
  const seats = table.seats.map((each, seat) => (each ? takenSeat(seat, now) : emptySeat(seat)));
  return h(
    "main.table",
    { key: "table", "data-turn": table.turn },
    toolbar(table, game),
    felt(table.game, seats, table.seat ?? 0, table.running ? game.centre(now) : betweenGames(now)),
    logPanel(game, table.deal),
  );
}

export function tableKey(event) {
  const game = GAMES[state.table.game];
  const now = situation(state.table);
  const onOtherControl = event.target.matches("a, input, button:not(.card)");
  if (!now.playing || (event.key === "Enter" && onOtherControl)) return null;
  const keys = {
    arrowleft: () => focusCard(-1),
    arrowright: () => focusCard(1),
    h: () => ask("hint"),
    ...game.keys(now),
  };
  return keys[event.key.toLowerCase()];
}

function focusCard(step) {
  const cards = [...document.querySelectorAll("button.card")];
  const at = cards.indexOf(document.activeElement);
  cards.at(at < 0 ? Math.min(step, 0) : (at + step) % cards.length)?.focus();
}

function toolbar(table, game) {
  const { title, for_money } = state.games[table.game];
  const facts = [
    `Table ${table.number}`,
    table.mode,
    for_money && `bet ${number(table.bet)} a card`,
    table.observers > 0 && counted(table.observers, "observer"),
  ];
  return h(
    ".toolbar",
    h(".what", h("h1", title), h("small", facts.filter(Boolean).join(" · "))),
    game.switches?.(),
    seatButton(table),
  );
}

function seatButton({ seat, seats }) {
  if (seat === null)
    return button(".primary", "Sit", () => ask("sit"), { disabled: seats.every(Boolean) });
  if (seats[seat].gone) return button(".primary", "Take my seat back", () => ask("sit"));
  return button("", "Stand up", () => ask("stand"));
}

function emptySeat(seat) {
  const { game, may_arrange } = state.table;
  const option = ([value, agent]) => h("option", { value, title: agent.description }, agent.title);
  const onchange = ({ target }) => {
    ask("agent", { seat, agent: target.value });
    target.value = "";
  };
  const agents = h(
    "select",
    { "aria-label": `Agent for seat ${seat + 1}`, onchange },
    h("option", { value: "" }, "Add an agent"),
    Object.entries(state.games[game].agents).map(option),
  );
  return [
    button(".vacant", `Sit in seat ${seat + 1}`, () => ask("sit", { seat })),
    may_arrange && agents,
  ];
}

function takenSeat(seat, now) {
  const { table } = state;
  const [game, occupant, { deal }] = [GAMES[table.game], table.seats[seat], now];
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

function notes(occupant, { running, game }) {
  const waiting = running ? "next deal" : "sits out";
  return [
    occupant.agent ? "agent" : state.games[game].for_money && `$${number(occupant.money)}`,
    occupant.gone ? "played for" : occupant.away && "away",
    !occupant.dealt_in && waiting,
  ];
}

function clock(table) {
  const left = Math.ceil(Math.min(secondsLeft(table.clock), state.games[table.game].clock));
  return h("span.clock", { role: "timer", is: { hurry: left <= HURRY_SECONDS } }, left);
}

function hintButton({ myTurn }) {
  const thinking = state.table.hint?.length === 0;
  const props = { disabled: !myTurn || thinking, title: "Ask the champion (H)" };
  return state.table.hints && button("", thinking ? "Thinking…" : "Hint", () => ask("hint"), props);
}

function hints(game, advice) {
  const hint = ({ move, probability }) =>
    h(
      "button",
      { onclick: () => game.prepare(move) },
      game.describe(move),
      h("small", `${Math.round(100 * probability)}%`),
    );
  return h(".hints", h("small", "The champion plays"), advice.map(hint));
}

function betweenGames(now) {
  const { table } = state;
  const { deal } = now;
  const enough = table.seats.filter(Boolean).length >= 2;
  const waiting = table.may_arrange ? "Ready when you are" : "Waiting for the deal";
  return h(
    ".sheet",
    deal
      ? [headline(deal), GAMES[table.game].result(deal)]
      : h("h2", enough ? waiting : "Waiting for two players"),
    h(
      ".row",
      table.seat === 0 && state.games[table.game].for_money && betField(table),
      table.may_arrange && button(".primary", "Deal", () => ask("deal"), { disabled: !enough }),
    ),
    deal &&
      h(
        ".row.links",
        // In a tab of its own, since going elsewhere gives up the seat.
        h("a", { href: `#/game/${deal.number}`, target: "_blank" }, "Review"),
        h("a", { href: `games/${deal.number}.jsonl` }, "Download"),
      ),
  );
}

function betField({ bet, bet_limit }) {
  const onchange = async ({ target }) => {
    await ask("bet", { bet: Math.round(target.valueAsNumber) || 0 });
    target.value = state.table?.bet;
  };
  const input = h("input", { type: "number", min: 1, max: bet_limit, value: bet, onchange });
  return h("label.bet", "Bet", input, h("small", `up to ${number(bet_limit)}`));
}
