// Steps through a finished game, with every card face up.

import { h } from "./dom.js";
import { felt, headline, logPanel, plate } from "./felt.js";
import { GAMES } from "./games.js";
import { fetchJson } from "./history.js";
import { button, named } from "./parts.js";
import { state, update } from "./state.js";

export async function loadReview(number) {
  const address = location.hash;
  const review = await fetchJson(`games/${number}`);
  if (review && location.hash === address) update({ review, step: 0 });
  return review !== null;
}

function goTo(step) {
  update({ step: Math.min(Math.max(step, 0), state.review.moves.length) });
}

export function reviewKey({ key }) {
  const steps = { ArrowLeft: state.step - 1, ArrowRight: state.step + 1, Home: 0, End: Infinity };
  return key in steps && (() => goTo(steps[key]));
}

export function reviewScreen() {
  const { review, step } = state;
  const game = GAMES[review.game];
  const deal = review.steps[step];
  const now = { deal, me: -1, revealing: false };
  const seat = (name, at) => {
    const agent = review.agents[at];
    const extra = game.score(deal, at);
    const look = { active: deal.mover === at, notes: [agent && "agent"], extra };
    return [plate(deal.places[at], { name, agent }, look), game.holding(now, at)];
  };
  const centre = deal.result ? h(".sheet", headline(deal), game.result(deal)) : game.centre(now);
  return h(
    "main.table.review",
    { key: "review" },
    felt(review.game, deal.names.map(seat), 0, centre),
    logPanel(game, deal, game.help),
  );
}

export function reviewToolbar() {
  const { game, moves, steps } = state.review;
  const title = `${state.games[game].title} · Game ${steps[0].number}`;
  return h(
    ".toolbar",
    h(".what", h("h1", title), caption(GAMES[game])),
    stepper(moves.length),
    h("a.button", { href: `games/${steps[0].number}.jsonl` }, "Download"),
  );
}

function caption(game) {
  const { review, step } = state;
  if (step === 0) return h("small", "The deal");
  const { names, mover } = review.steps[step - 1];
  return h(
    "small",
    `Move ${step} of ${review.moves.length} · `,
    named(names[mover]),
    ": ",
    game.describe(review.moves[step - 1]),
    review.played_for.includes(step - 1) && " (played for them)",
  );
}

function stepper(last) {
  const { step } = state;
  const oninput = ({ target }) => goTo(target.valueAsNumber);
  return h(
    ".stepper",
    button("", "‹", () => goTo(step - 1), { "aria-label": "Previous move", disabled: step === 0 }),
    h("input", { type: "range", min: 0, max: last, value: step, "aria-label": "Move", oninput }),
    button("", "›", () => goTo(step + 1), { "aria-label": "Next move", disabled: step === last }),
  );
}
