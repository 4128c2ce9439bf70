import { h } from "./dom.js";
import {
  amount,
  button,
  capital,
  cardBack,
  counted,
  fan,
  named,
  number,
  pickable,
} from "./parts.js";
import { move } from "./socket.js";
import { prefer, state, update } from "./state.js";

const RANKS = "3456789TJQKA2";
const SUITS = "DCHS";
const SUIT_NAMES = { D: "diamonds", C: "clubs", H: "hearts", S: "spades" };
// The selector keeps phones from drawing the suits as emoji.
const PIPS = { D: "♦\ufe0e", C: "♣\ufe0e", H: "♥\ufe0e", S: "♠\ufe0e" };

const height = ([rank, suit]) => 4 * RANKS.indexOf(rank) + SUITS.indexOf(suit);
const byRank = (a, b) => height(a) - height(b);
const bySuit = (a, b) => SUITS.indexOf(a[1]) - SUITS.indexOf(b[1]) || byRank(a, b);
const rankText = (card) => card[0].replace("T", "10");
const isRed = (card) => "DH".includes(card[1]);

function face(card) {
  const label = `${rankText(card)} of ${SUIT_NAMES[card[1]]}`;
  return h(
    "span.card",
    { key: card, is: { red: isRed(card) }, role: "img", "aria-label": label, "data-card": card },
    h("span.corner", h("span", rankText(card)), h("span", PIPS[card[1]])),
    h("span.pip", PIPS[card[1]]),
  );
}

export const blurb = "Be first out of cards, with singles, pairs and poker hands. Losers pay.";
export const help = [
  "Ranks climb from 3 to A and then 2. Suits climb ♦ ♣ ♥ ♠.",
  "Beat the table with a higher set of the same size (1, 2, 3 or 5 cards), or pass.",
  "Fives climb: straight, flush, full house, quadro, straight flush.",
  "Keys: ← → and Space pick, Enter plays, P passes, S sorts, H asks for a hint.",
];
export const cover = () => fan(".spread", ["2D", "2C", "2H", "2S"].map(face));

export function describe(text) {
  if (text === "pass") return "pass";
  const chip = (card) =>
    h("span.chip", { is: { red: isRed(card) } }, rankText(card), PIPS[card[1]]);
  return text.split(" ").map(chip);
}

export function score(deal, seat) {
  const { cards_left, passed } = deal.public;
  const left = cards_left[seat];
  return [
    h("span.score", { is: { low: left <= 2 }, title: counted(left, "card") }, left),
    !deal.result && passed[seat] && h("span.bubble", "Pass"),
  ];
}

export function holding({ deal }, seat) {
  const known = deal.private[seat]?.hand ?? deal.result?.hands[seat];
  if (known) return fan(".shown", known.map(face));
  const backs = Array.from({ length: deal.public.cards_left[seat] }, (_, at) => cardBack(at));
  return fan(".hidden", backs);
}

export function centre({ deal, myTurn }) {
  const { table, kind, owner } = deal.public;
  const leader = myTurn ? "Your lead: play any set" : [named(deal.names[owner]), " leads"];
  return [
    table.length ? fan(".pile", table.map(face)) : fan(".pile", h("span.card.slot")),
    h("p.caption", table.length ? [capital(kind), " from ", named(deal.names[owner])] : leader),
  ];
}

function selection({ deal, me }) {
  return deal.private[me].hand.filter((card) => state.picked.includes(card)).join(" ");
}

function pick(card) {
  const others = state.picked.filter((each) => each !== card);
  update({ picked: state.picked.includes(card) ? others : [...others, card] });
}

const otherOrder = () => (state.order === "rank" ? "suit" : "rank");
const sort = () => prefer("order", otherOrder());

export function controls(now, hint) {
  const { hand, legal } = now.deal.private[now.me];
  const chosen = selection(now);
  const stuck = legal.join() === "pass";
  const card = (each) => pickable(face(each), state.picked.includes(each), () => pick(each));
  const pass = { disabled: !legal.includes("pass"), is: { primary: stuck }, title: "P" };
  const sorting = { key: "sort", title: "S", "aria-label": `Sort by ${otherOrder()}` };
  // A set that is not legal can still be tried, since the refusal explains why not.
  const play = { disabled: !now.myTurn || !chosen, is: { primary: legal.includes(chosen) } };
  return [
    fan(".hand", hand.toSorted(state.order === "rank" ? byRank : bySuit).map(card)),
    h(
      ".row.actions",
      button("", ["Sort", h("span.detail", ` by ${otherOrder()}`)], sort, sorting),
      hint,
      button(".wide", "Pass", () => move("pass"), pass),
      button(".wide", "Play", () => move(chosen), { ...play, title: "Enter" }),
    ),
  ];
}

export function keys(now) {
  return {
    enter: () => now.myTurn && selection(now) && move(selection(now)),
    escape: () => prepare("pass"),
    p: () => now.myTurn && move("pass"),
    s: sort,
  };
}

export function prepare(text) {
  update({ picked: text === "pass" ? [] : text.split(" ") });
}

export function log(deal) {
  const entry = ([seat, text], key) =>
    h(
      "li",
      { key, is: { quiet: text === "pass" } },
      named(deal.names[seat]),
      h("span", describe(text)),
    );
  return deal.public.history.map(entry);
}

export function result(deal) {
  const { assistant, debts, payoffs } = deal.result;
  const total = (name, seat) =>
    h(
      "li",
      named(name),
      amount(payoffs[seat]),
      h("small", counted(deal.public.cards_left[seat], "card")),
    );
  return [
    h("ul.totals", deal.names.map(total)),
    assistant !== null && assistantNote(deal.names[assistant]),
    h(
      "table.debts",
      h(
        "tbody",
        debts.map((debt) => debtRow(deal, debt)),
      ),
    ),
  ];
}

function assistantNote(name) {
  return h(
    "p.assistant",
    h("b", named(name), " is the assistant"),
    ", who could have stopped the last card: they pay all that the winner is owed, and collect nothing.",
  );
}

function debtRow({ names, bet }, { debtor, payer, payee, cards, doubled, amount }) {
  const waived = payer === null;
  const reason = [
    `${counted(cards, "card")} × ${number(bet)}`,
    doubled && h("em", " × 2 for 10 or more"),
    waived ? ", not paid to the assistant" : payer !== debtor && [", for ", named(names[debtor])],
  ];
  return h(
    "tr",
    { is: { waived } },
    h(
      "td",
      h("span.parties", named(names[payer ?? debtor]), " → ", named(names[payee])),
      h("small", reason),
    ),
    h("td.sum", number(amount)),
  );
}
