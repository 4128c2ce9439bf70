// Steps through a finished game, with every card face up.

import { betterMove, coachPanel, loadCoach, mistakeAt } from "./coach.js";
import { h } from "./dom.js";
import { felt, headline, logPanel, plate } from "./felt.js";
import { GAMES } from "./games.js";
import { fetchJson } from "./history.js";
import { button, named, presetTitle } from "./parts.js";
import { afterRules, rulesButton } from "./rules.js";
import { openTable } from "./socket.js";
import { state, update } from "./state.js";

const ADDRESS_MS = 100; // browsers limit how often it may change

let addressTimer;

export async function loadReview(number, frame) {
  const address = location.hash;
  const game = await fetchJson(`games/${number}`);
  if (game && location.hash === address) {
    const { names, preset } = game.steps[0];
    const review = { ...game, number: Number(number), names, preset, frames: framesOf(game) };
    const people = names.map((_, seat) => seat).filter((seat) => !game.agents[seat]);
    const own = people.find((seat) => names[seat] === state.you.name) ?? people[0] ?? 0;
    const viewpoint = history.state?.viewpoint ?? own;
    const last = review.frames.length - 1;
    update({ review, coach: null, coachFailure: null, viewpoint, frame: Math.min(frame, last) });
    loadCoach(review);
  }
  return game !== null;
}

/** A step is the game after that many moves. One that turns a card shows that first. */
function framesOf({ steps, reveals }) {
  return steps.flatMap((deal, step) => {
    const position = { step, revealing: false };
    return reveals[step] && !deal.result ? [{ step, revealing: true }, position] : [position];
  });
}

/** The address follows, so that a reload or a link comes to the same place. */
function goTo(wanted, viewpoint = state.viewpoint) {
  const { review } = state;
  const frame = Math.min(Math.max(wanted, 0), review.frames.length - 1);
  const address = location.hash;
  update({ frame, viewpoint });
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => {
    if (location.hash !== address) return;
    history.replaceState({ viewpoint }, "", `#/game/${review.number}/${frame}`);
  }, ADDRESS_MS);
}

function goToStep(step, viewpoint) {
  goTo(
    state.review.frames.findLastIndex((frame) => frame.step === step),
    viewpoint,
  );
}

export function reviewKey({ key }) {
  const { frame } = state;
  const frames = { ArrowLeft: frame - 1, ArrowRight: frame + 1, Home: 0, End: Infinity };
  return key in frames && (() => goTo(frames[key]));
}

export function reviewScreen() {
  const { review, viewpoint } = state;
  const game = GAMES[review.game];
  const { step, revealing } = review.frames[state.frame];
  const deal = review.steps[step];
  const mistake = !revealing && mistakeAt(step);
  const now = { deal, me: -1, revealing, better: mistake?.better };
  const seat = (name, at) => {
    const agent = review.agents[at];
    const look = { active: !revealing && deal.mover === at, notes: [], extra: game.score(deal, at) };
    return [plate(deal.places[at], { name, agent }, look), game.holding(now, at)];
  };
  const centre = deal.result
    ? h(".sheet", headline(deal), game.totals(deal))
    : [game.centre(now), mistake && betterMove(mistake)];
  return h(
    "main.table.review",
    { key: "review" },
    felt(review.game, deal.names.map(seat), viewpoint, centre),
    h(
      "aside",
      deal.result && h("section.panel.ending", h("h2", "How it ended"), game.result(deal)),
      coachPanel(step, goToStep),
      logPanel(game, deal),
    ),
  );
}

export function reviewToolbar() {
  const { review } = state;
  const { game, number, preset } = review;
  const title = preset ? presetTitle(preset) : state.games[game].title;
  return h(
    ".toolbar",
    h(".what", h("h1", h("span.detail", `${title} · `), `Game ${number}`), caption(GAMES[game])),
    stepper(review.frames.length - 1),
    retryButton(),
    rulesButton(review),
  );
}

function retryButton() {
  const { review, viewpoint: seat } = state;
  const { step: moves } = review.frames[state.frame];
  const retry = () => openTable("retry", { game: review.number, moves, seat });
  return button(".primary", "Try it again", () => afterRules(review.game, retry), {
    disabled: moves === review.moves.length,
    title: `Play on from here as ${review.names[seat]}, against champions and for no money`,
  });
}

function caption(game) {
  const { review } = state;
  const { step } = review.frames[state.frame];
  if (step === 0) return h("small", "The deal");
  const { names, mover, retry } = review.steps[step - 1];
  const note = step <= retry?.moves ? ` (as in game ${retry.game})` : " (played for them)";
  return h(
    "small",
    `Move ${step} of ${review.moves.length} · `,
    named(names[mover]),
    ": ",
    game.describe(review.moves[step - 1]),
    review.played_for.includes(step - 1) && note,
  );
}

function stepper(last) {
  const { frame } = state;
  const oninput = ({ target }) => goTo(target.valueAsNumber);
  return h(
    ".stepper",
    button("", "‹", () => goTo(frame - 1), { "aria-label": "Previous move", disabled: !frame }),
    h("input", { type: "range", min: 0, max: last, value: frame, "aria-label": "Move", oninput }),
    button("", "›", () => goTo(frame + 1), { "aria-label": "Next move", disabled: frame === last }),
  );
}
