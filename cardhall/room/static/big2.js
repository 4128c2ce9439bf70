import { keepsFocus } from "./clicks.js";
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
const SUIT_NAMES = { D: "diamonds", C: "clubs", H: "hearts", S: "spades" };
// The selector keeps phones from drawing the suits as emoji.
const PIPS = { D: "♦\ufe0e", C: "♣\ufe0e", H: "♥\ufe0e", S: "♠\ufe0e" };

const rankOf = (card) => RANKS.indexOf(card[0]);
const rankText = (card) => card[0].replace("T", "10");
const isRed = (card) => "DH".includes(card[1]);

/** The suits climb as the table's rules say. */
function sorted(cards, { suits }, order = "rank") {
  const byRank = (a, b) => rankOf(a) - rankOf(b);
  const bySuit = (a, b) => suits.indexOf(a[1]) - suits.indexOf(b[1]);
  const [first, second] = order === "rank" ? [byRank, bySuit] : [bySuit, byRank];
  return cards.toSorted((a, b) => first(a, b) || second(a, b));
}

function face(card, better = false) {
  const is = { red: isRed(card), better };
  const label = `${rankText(card)} of ${SUIT_NAMES[card[1]]}`;
  return h(
    "span.card",
    { key: card, is, role: "img", "aria-label": label, "data-card": card },
    h("span.corner", h("span", rankText(card)), h("span", PIPS[card[1]])),
    h("span.pip", PIPS[card[1]]),
  );
}

const faces = (cards, better = []) => cards.map((card) => face(card, better.includes(card)));

export const blurb = "Be first out of cards, with singles, pairs and poker hands. Losers pay.";
export const keyHelp = "← → and Space pick, Enter plays, P passes, S sorts, H asks for a hint.";
export const loss = { unit: "points at a bet of 1", decimals: 1, small: 1 };
export const standing = { title: "Cards left", of: (deal) => deal.public.cards_left };
export const cover = () => fan(".spread", faces(["2D", "2C", "2H", "2S"]));

export function describe(text) {
  if (text === "pass") return "Pass";
  const chip = (card) =>
    h("span.chip", { is: { red: isRed(card) } }, rankText(card), PIPS[card[1]]);
  return text.split(" ").map(chip);
}

/** A sentence of the room's, with its cards drawn as they are on the screen. */
export function withCards(text) {
  const parts = text.split(/\b([2-9TJQKA][DCHS](?: [2-9TJQKA][DCHS])*)\b/);
  return parts.map((part, at) => (at % 2 ? describe(part) : part));
}

export function score(deal, seat) {
  const { cards_left, passed } = deal.public;
  const left = cards_left[seat];
  return [
    h("span.score", { is: { low: left <= 2 }, title: counted(left, "card") }, left),
    !deal.result && passed[seat] && h("span.bubble", "Pass"),
  ];
}

export function holding({ deal, better }, seat) {
  const known = deal.private[seat]?.hand ?? deal.result?.hands[seat];
  if (known) return fan(".shown", faces(sorted(known, deal.public), better?.split(" ")));
  const backs = Array.from({ length: deal.public.cards_left[seat] }, (_, at) => cardBack(at));
  return fan(".hidden", backs);
}

/** Under house rules, a straight may begin with A-2 or with 2. */
function inPlayOrder({ table, kind, suits }) {
  const cards = sorted(table, { suits });
  const wraps = kind.startsWith("straight") && cards[0][0] === "3";
  const low = cards.filter((card) => wraps && "A2".includes(card[0]));
  return [...low, ...cards.filter((card) => !low.includes(card))];
}

export function centre({ deal, myTurn }) {
  const { table, kind, owner } = deal.public;
  const leader = myTurn ? "Your lead" : [named(deal.names[owner]), " leads"];
  return [
    table.length ? fan(".pile", faces(inPlayOrder(deal.public))) : fan(".pile", h("span.card.slot")),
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
  const sorting = { key: "sort", title: "S", "aria-label": `Sort by ${otherOrder()}`, ...keepsFocus };
  // A set that is not legal can still be tried, since the refusal explains why not.
  const play = { disabled: !now.myTurn || !chosen, is: { primary: legal.includes(chosen) } };
  return [
    fan(".hand", sorted(hand, now.deal.public, state.order).map(card)),
    h(
      ".row.actions",
      button("", ["Sort", h("span.detail", ` by ${otherOrder()}`)], sort, sorting),
      hint,
      button(".wide", "Pass", () => move("pass"), pass),
      button(".wide", "Play", () => move(chosen), { ...play, title: "Enter" }),
    ),
  ];
}

export function decisionsMade(deal, me) {
  return deal.public.history.filter(([seat]) => seat === me).length;
}

export function keys(now) {
  return {
    enter: () => now.myTurn && selection(now) && move(selection(now)),
    escape: () => update({ picked: [] }),
    p: () => now.myTurn && move("pass"),
    s: sort,
  };
}

/** A pass has no cards to pick, so its button passes. */
export function takeHint(text) {
  if (text === "pass") move(text);
  else update({ picked: text.split(" ") });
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

export function totals(deal) {
  const total = (name, seat) =>
    h(
      "li",
      named(name),
      amount(deal.result.payoffs[seat]),
      h("small", counted(deal.public.cards_left[seat], "card")),
    );
  return h("ul.totals", deal.names.map(total));
}

export function result(deal) {
  const { assistant, debts } = deal.result;
  return [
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

function debtRow({ names }, { debtor, payer, payee, cards, why_doubled, amount }) {
  const waived = payer === null;
  const reason = [
    `${counted(cards, "card")} × ${number(amount / cards)}`,
    waived ? ", not paid to the assistant" : payer !== debtor && [", for ", named(names[debtor])],
    why_doubled && h("em", " · ", withCards(why_doubled)),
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
