// A round of Big Small in the middle of the table: the two cards, and what came of them.

import { h } from "../dom.js";
import { amount, named } from "../parts.js";
import { number } from "../words.js";

export function face(card, look = "") {
  const props = { key: `${card}${look}`, role: "img", "aria-label": card, "data-card": card };
  return h(`span.card.numbered${look}`, props, card);
}

export function versus(dealerCard, verdict, card, contester) {
  return h(
    ".versus",
    { key: "versus" },
    h("figure", face(dealerCard, ".dealer"), h("figcaption", "Dealer")),
    h(`span.verdict`, { key: verdict, "data-verdict": verdict }, verdict),
    h("figure", card, h("figcaption", named(contester))),
  );
}

export function reveal(deal, round) {
  const { card, dealer_card, contester } = round;
  const verdict = card > dealer_card ? "BIG" : card < dealer_card ? "SMALL" : "EQUAL";
  return [
    versus(dealer_card, verdict, face(card, ".turned"), deal.names[contester]),
    h("p.caption.outcome", outcome(deal, round)),
  ];
}

export function outcome({ names }, { contester, side, stake, gain, won }) {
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
