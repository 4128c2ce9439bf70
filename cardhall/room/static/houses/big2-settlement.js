// Who paid whom after a game of Big2, and why.

import { h } from "../dom.js";
import { amount, named } from "../parts.js";
import { counted, number } from "../words.js";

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
