// The green table, for a live game and for a review alike.

import { h } from "./dom.js";
import { named } from "./parts.js";

// Play goes clockwise from the viewer.
const SIDES = {
  2: ["near", "far"],
  3: ["near", "left", "right"],
  4: ["near", "left", "far", "right"],
};

export function felt(game, seats, nearest, centre) {
  const side = (seat) => SIDES[seats.length][(seat - nearest + seats.length) % seats.length];
  return h(
    `.felt.${game}.for-${seats.length}`,
    seats.map((content, seat) =>
      h(`section.seat.${side(seat)}`, { key: seat, "aria-label": `Seat ${seat + 1}` }, content),
    ),
    h(".centre", centre),
  );
}

export function plate(seat, { name, agent }, { active, notes, extra }) {
  return h(
    ".plate",
    { key: "plate", is: { active, agent } },
    h("span.avatar", seat + 1),
    h(".label", h("b", named(name)), h("small", notes.filter(Boolean).join(" · "))),
    extra,
  );
}

export function headline(deal) {
  const { winner } = deal.result;
  return h("h2", winner === null ? "A draw" : [named(deal.names[winner]), " wins"]);
}

export function logPanel(game, deal) {
  const entries = deal && game.log(deal);
  const list = entries?.length > 0 && h("ol", entries.toReversed());
  return h("section.panel.log", h("h2", "Moves"), list || h("p.empty", "None yet."));
}
