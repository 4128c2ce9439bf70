import { h } from "./dom.js";
import {
  amount,
  button,
  cardBack,
  counted,
  fan,
  named,
  number,
  pickable,
  selectsOnFocus,
  toggle,
} from "./parts.js";
import { move } from "./socket.js";
import { notify, prefer, state, update } from "./state.js";

const CARDS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const DEALER_CARDS = CARDS.slice(1, -1);

export const blurb =
  "A duel: hide a card, or bet on whether it beats the dealer's. Most chips wins.";
export const keyHelp = "← → and Space pick a card, Enter puts it down, H asks for a hint.";
export const loss = { unit: "points (a win is 1, a loss −1)", decimals: 2, small: 0.05 };
export const standing = { title: "Chips", of: (deal) => deal.public.chips };
export const cover = () =>
  fan(".spread", [cardBack(1), cardBack(2), cardBack(3), face(5, ".dealer")]);
export const describe = (text) => (/^\d/.test(text) ? `Card ${text}` : text.toUpperCase());

const tracking = () => Boolean(state.review) || state.tracker === "on";

export function switches() {
  return toggle("Tracker", tracking(), (on) => prefer("tracker", on ? "on" : "off"));
}

export function score(deal, seat) {
  const chips = deal.public.chips[seat];
  return h("span.score.chips", { title: counted(chips, "chip") }, number(chips));
}

export function holding({ deal, me, better }, seat) {
  const { unshown, contester, card_is_down } = deal.public;
  if (tracking() || seat === me) {
    const look = (each) => (seat === deal.mover && String(each) === better ? ".better" : "");
    const card = (each) => face(each, unshown[seat].includes(each) ? look(each) : ".spent");
    return [fan(".tracker", CARDS.map(card)), dealerDeck(deal, seat)];
  }
  const held = unshown[seat].length - (card_is_down && contester === seat);
  return [fan(".hidden", CARDS.slice(0, held).map(cardBack)), dealerDeck(deal, seat)];
}

function dealerDeck(deal, seat) {
  const left = deal.public.dealer_left[seat];
  const card = (each) => h(left.includes(each) ? "b" : "s", each);
  return h("p.deck", "Dealer cards to come", DEALER_CARDS.map(card));
}

export function centre(now) {
  const { deal, revealing } = now;
  const { history, rounds, dealer_card, card_is_down, contester } = deal.public;
  const last = history.at(-1);
  // Picking a card, or the next one going down, cuts a reveal short.
  if (revealing && last && !card_is_down && chosen(now) === undefined) {
    return [h("p.round", `Round ${history.length} of ${rounds}`), reveal(deal, last)];
  }
  const known = deal.private[contester]?.face_down ?? null;
  const down = known === null ? cardBack("down") : face(known, ".peeked");
  return [
    h("p.round", `Round ${history.length + 1} of ${rounds}`),
    versus(dealer_card, "?", card_is_down ? down : h("span.card.slot"), deal.names[contester]),
    h("p.caption", prompt(now)),
    last &&
      h("p.last", `Last round: ${last.card} against ${last.dealer_card}. `, outcome(deal, last)),
  ];
}

function prompt({ deal, myTurn }) {
  const { card_is_down, dealer_card } = deal.public;
  if (myTurn && card_is_down) return `You bet: is it above or below ${dealer_card}?`;
  if (myTurn) return "You contest: put a card face down";
  return [named(deal.names[deal.mover]), card_is_down ? " is betting" : " is picking a card"];
}

export function controls(now, hint) {
  const { deal, me } = now;
  const contesting = deal.public.contester === me;
  const held = deal.public.unshown[me].filter((card) => card !== deal.private[me].face_down);
  const card = (each) =>
    contesting && now.myTurn
      ? pickable(face(each), chosen(now) === each, () => update({ picked: [each] }))
      : face(each);
  return [
    fan(contesting ? ".hand" : ".hand.resting", held.map(card)),
    dealerDeck(deal, me),
    contesting ? contesterActions(now, hint) : bettorActions(now, hint),
  ];
}

function chosen({ deal, me, myTurn }) {
  const { unshown, contester } = deal.public;
  if (!myTurn || contester !== me) return undefined;
  return unshown[me].find((card) => state.picked.includes(card));
}

function putDown(now) {
  if (chosen(now) !== undefined) move(String(chosen(now)));
}

function contesterActions(now, hint) {
  const props = { disabled: chosen(now) === undefined, title: "Enter" };
  return h(
    ".row.actions",
    hint,
    button(".primary.wide", "Put face down", () => putDown(now), props),
  );
}

/** A stake that is not allowed stays as it was typed. It is never rounded to one that is. */
function call(side) {
  const field = document.querySelector(".stake [type=number]");
  if (field.validity.valid) move(`${side} ${field.valueAsNumber || 0}`);
  else notify(`The stake must be a whole number from 0 to ${number(Number(field.max))}`);
}

function bettorActions({ deal, me, myTurn }, hint) {
  const limits = { min: 0, max: deal.public.chips[me] };
  const oninput = ({ target }) => update({ stake: target.value, side: null });
  const field = { type: "number", ...limits, value: state.stake, placeholder: 0, oninput };
  const slider = { type: "range", ...limits, value: state.stake || 0, "aria-label": "Stake slider" };
  const slide = ({ target }) => setStake(target.valueAsNumber);
  const sideButton = (side) => {
    const props = { disabled: !myTurn, is: { hinted: side === state.side } };
    return button(`.wide.call.${side}`, describe(side), () => call(side), props);
  };
  return [
    h(
      ".row.stake",
      h("label", "Stake", h("input", { ...field, ...selectsOnFocus })),
      h("input", { ...slider, oninput: slide }),
      button("", "All in", () => setStake(limits.max)),
    ),
    h(".row.actions", hint, sideButton("small"), sideButton("big")),
  ];
}

/** The field is empty at 0, so that no digit can join on to a 0 that nobody typed. */
function setStake(stake, side = null) {
  update({ stake: stake ? String(stake) : "", side });
}

export const decisionsMade = (deal) => deal.public.history.length;

export function keys(now) {
  return { enter: () => (state.side ? call(state.side) : putDown(now)) };
}

export function takeHint(text) {
  const [first, stake] = text.split(" ");
  if (stake === undefined) update({ picked: [Number(first)] });
  else setStake(Number(stake), first);
}

export function totals(deal) {
  const total = (name, seat) =>
    h("li", named(name), h("b", counted(deal.public.chips[seat], "chip")));
  return h("ul.totals", deal.names.map(total));
}

export const result = (deal) => reveal(deal, deal.public.history.at(-1));

export function log(deal) {
  const entry = (round, at) =>
    h(
      "li.stacked",
      { key: at },
      h(
        "span",
        `${at + 1}. `,
        named(deal.names[round.contester]),
        ` · ${round.card} against ${round.dealer_card}`,
      ),
      round.gain > 0 ? amount(round.gain) : h("span"),
      h(
        "small",
        named(deal.names[1 - round.contester]),
        ` · ${describe(round.side)} ${number(round.stake)}`,
      ),
      round.won !== 0 && amount(round.won),
    );
  // The whole list would be a tracker by another name.
  return deal.public.history.map(entry).slice(tracking() ? 0 : -1);
}

function face(card, look = "") {
  const props = { key: `${card}${look}`, role: "img", "aria-label": card, "data-card": card };
  return h(`span.card.numbered${look}`, props, card);
}

function versus(dealerCard, verdict, card, contester) {
  return h(
    ".versus",
    { key: "versus" },
    h("figure", face(dealerCard, ".dealer"), h("figcaption", "Dealer")),
    h(`span.verdict`, { key: verdict, "data-verdict": verdict }, verdict),
    h("figure", card, h("figcaption", named(contester))),
  );
}

function reveal(deal, round) {
  const { card, dealer_card, contester } = round;
  const verdict = card > dealer_card ? "BIG" : card < dealer_card ? "SMALL" : "EQUAL";
  return [
    versus(dealer_card, verdict, face(card, ".turned"), deal.names[contester]),
    h("p.caption.outcome", outcome(deal, round)),
  ];
}

function outcome({ names }, { contester, side, stake, gain, won }) {
  const fate = won === 0 ? stake > 0 && ", stake returned" : [": ", amount(won)];
  return [
    h(
      "span",
      named(names[1 - contester]),
      ` called ${side.toUpperCase()} for ${number(stake)}`,
      fate,
      ". ",
    ),
    gain > 0 && h("span", named(names[contester]), " gains the difference: ", amount(gain), "."),
  ];
}
