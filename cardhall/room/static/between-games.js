// The middle of a table between games: the result, the bet and the deal.

import { h } from "./dom.js";
import { headline } from "./felt.js";
import { GAMES } from "./games.js";
import { fetchJson } from "./history.js";
import { button, number } from "./parts.js";
import { ask } from "./socket.js";
import { notify, state, update } from "./state.js";

export function betweenGames(table) {
  const enough = table.seats.filter(Boolean).length >= 2;
  const waiting = table.may_arrange ? "Ready when you are" : "Waiting for the deal";
  const bet = table.seat === 0 ? betField(table) : h("span", `Bet ${number(table.bet)} a card`);
  return h(
    ".sheet",
    table.deal ? result(table.deal) : h("h2", enough ? waiting : "Waiting for two players"),
    h(
      ".row.dealing",
      state.games[table.game].for_money && bet,
      table.may_arrange && button(".primary", "Deal", deal, { disabled: !enough }),
    ),
  );
}

function result(deal) {
  return [
    headline(deal),
    GAMES[state.table.game].result(deal),
    h(
      ".row.links",
      // In a tab of its own, since going elsewhere gives up the seat.
      h("a", { href: `#/game/${deal.number}`, target: "_blank" }, "Review"),
      h("a", { href: `games/${deal.number}.jsonl` }, "Download"),
    ),
  ];
}

export function lastResultButton({ running, last_game }) {
  const show = async () => {
    const review = await fetchJson(`games/${last_game}`);
    if (review && state.table?.last_game === last_game) update({ lastResult: review.steps.at(-1) });
  };
  return running && last_game !== null && button("", "Last result", show);
}

/** It lies over the running game, which goes on. */
export function lastResultSheet() {
  const close = button("", "Close", () => update({ lastResult: null }), { title: "Esc" });
  const props = { key: "last result", role: "dialog", "aria-label": "Last result" };
  return state.lastResult && h(".sheet.over", props, result(state.lastResult), h(".row", close));
}

function betField({ bet, bet_limit }) {
  const input = h("input", {
    type: "number",
    min: 1,
    max: bet_limit,
    value: state.typedBet ?? String(bet),
    oninput: ({ target }) => update({ typedBet: target.value }),
    onchange: sendBet,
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

async function deal() {
  if (await sendBet()) ask("deal");
}
