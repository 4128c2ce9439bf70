// The middle of a table between games: the result, the bet and the deal.

import { h } from "./dom.js";
import { headline } from "./felt.js";
import { GAMES } from "./games.js";
import { fetchJson } from "./history.js";
import { amount, button, counted, named, number, selectsOnFocus } from "./parts.js";
import { ask, openTable } from "./socket.js";
import { notify, state, update } from "./state.js";

export function betweenGames(table) {
  const enough = table.seats.filter(Boolean).length >= 2;
  const waiting = table.may_arrange ? "Ready when you are" : "Waiting for the deal";
  const bet = table.seat === 0 ? betField(table) : h("span", `Bet ${number(table.bet)} a card`);
  const ready = enough && undecided(table).length === 0;
  return h(
    ".sheet",
    table.deal ? result(table.deal) : h("h2", enough ? waiting : "Waiting for two players"),
    h(
      ".dealing",
      obstacle(table),
      h(
        ".row",
        { key: "deal" },
        table.for_money && bet,
        table.may_arrange && button(".primary", "Deal", deal, { disabled: !ready }),
      ),
    ),
  );
}

/** The people at the table who have yet to accept its bet. */
function undecided({ seats, bet }) {
  return seats.filter((each) => each && !each.agent && !each.away && each.accepted < bet);
}

/** What keeps the visitor out of the next deal, or holds it up. */
function obstacle(table) {
  const own = table.seats[table.seat];
  const others = undecided(table);
  const { bet } = table;
  const row = (key, ...content) => h(".row.obstacle", { key }, content);
  // A button that has only just appeared may be under a click that was meant for another.
  const settled = { disabled: state.seenBet < bet };
  if (others.includes(own)) {
    const accept = button(".primary", `Accept ${number(bet)} a card`, () => ask("accept", { bet }), settled);
    return row("accept", h("p", "The bet has gone up."), accept);
  }
  if (own?.sits_out || (own && state.you.broke && table.for_money)) {
    const afresh = state.you.broke && button(".primary", "Start afresh", () => ask("afresh"));
    return row("out", own.sits_out && h("p", `Your seat sits out: ${own.sits_out}.`), afresh);
  }
  if (others.length === 0) return null;
  const names = others.map((each, at) => [at > 0 && ", ", named(each.name)]);
  const enough = table.seats.filter((each) => each?.dealt_in).length >= 2;
  const without = own && enough && button("", "Deal without them", dealNow, settled);
  return row("wait", h("p", "Waiting for ", names, " to accept the bet."), without);
}

function result(deal) {
  const seat = deal.private.findIndex(Boolean);
  const again = () => openTable("retry", { ...deal.retry, seat });
  // In a tab of its own, since going elsewhere gives up the seat.
  const target = state.table.seat === null ? null : "_blank";
  return [
    headline(deal),
    GAMES[state.table.game].totals(deal),
    h(
      ".row.links",
      h("a.button", { href: `#/game/${deal.number}`, target }, "Review with the coach"),
      deal.retry && !state.table.running && seat >= 0 && button("", "Try it again", again),
      h("a", { href: `games/${deal.number}.jsonl` }, "Download"),
    ),
    GAMES[state.table.game].result(deal),
  ];
}

/** It lies over the running game, which goes on. */
export function lastResultButton({ running, last_game }) {
  const show = async () => {
    const game = await fetchJson(`games/${last_game}`);
    if (!game || state.table?.last_game !== last_game) return;
    update({ dialog: { title: "Last result", content: result(game.steps.at(-1)) } });
  };
  return running && last_game !== null && button("", "Last result", show);
}

export function scoreSheet({ preset, scores }) {
  const line = ({ name, games, points }) =>
    h("tr", h("td", named(name)), h("td", h("small", counted(games, "game"))), h("td", amount(points)));
  const lines = scores.toSorted((a, b) => b.points - a.points).map(line);
  const empty = h("p.empty", "This table plays for points, not for money.");
  const sheet = lines.length ? h("table", h("tbody", lines)) : empty;
  return preset && h("section.panel.scores", h("h2", "Score sheet"), sheet);
}

function betField({ bet, bet_limit }) {
  const input = h("input", {
    type: "number",
    min: 1,
    max: bet_limit,
    value: state.typedBet ?? String(bet),
    oninput: ({ target }) => update({ typedBet: target.value }),
    onchange: sendBet,
    ...selectsOnFocus,
    "aria-invalid": !typedBetIsAllowed(),
  });
  return h("label.bet", "Bet", input, h("small", `up to ${number(bet_limit)}`));
}

function typedBetIsAllowed() {
  const bet = Number(state.typedBet ?? 1);
  return Number.isInteger(bet) && bet >= 1 && bet <= state.table.bet_limit;
}

/** Resolves to whether the table's bet is the one in the field. One that is refused stays there. */
async function sendBet() {
  const typed = state.typedBet;
  if (typed === null) return true;
  if (!typedBetIsAllowed()) {
    notify(`The bet must be a whole number from 1 to ${number(state.table.bet_limit)}`);
    return false;
  }
  const accepted = await ask("bet", { bet: Number(typed) });
  if (accepted && state.typedBet === typed) update({ typedBet: null });
  return accepted;
}

/** A raise is not dealt at once: the others get to accept it first. */
async function deal() {
  if ((await sendBet()) && undecided(state.table).length === 0) dealNow();
}

function dealNow() {
  ask("deal", { bet: state.seenBet });
}
