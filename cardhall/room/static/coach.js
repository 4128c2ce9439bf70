// What the champion makes of a finished game: points lost, the game's course, the costliest moves.

import { h } from "./dom.js";
import { GAMES } from "./games.js";
import { fetchJson } from "./history.js";
import { button, capital, named } from "./parts.js";
import { state, update } from "./state.js";

const MISTAKES_SHOWN = 5;

/** The room answers without `decisions` for as long as it is still working them out. */
export async function loadCoach(review) {
  const show = (values) => state.review === review && update(values);
  let coach = {};
  show({ coachFailure: null });
  while (coach && !coach.decisions && state.review === review) {
    coach = await fetchJson(`games/${review.number}/review`, (why) => show({ coachFailure: why }));
  }
  show({ coach });
}

/** The mistake that was about to be made after `step` moves, if any. */
export function mistakeAt(step) {
  return state.coach?.decisions.find((each) => each.mistake && each.number === step + 1);
}

/** Below 0 where a player's moves were worth more than the champion's. */
function points(value) {
  const { decimals } = GAMES[state.review.game].loss;
  return Number(value.toFixed(decimals)).toFixed(decimals).replace("-", "−");
}

/** By step. */
function lostSoFar(seat) {
  const own = state.coach.decisions.filter((each) => each.seat === seat);
  return state.review.steps.map((_, step) =>
    own.reduce((sum, each) => sum + (each.number <= step ? each.lost : 0), 0),
  );
}

export function betterMove({ played, better, lost }) {
  const { describe } = GAMES[state.review.game];
  return h(
    "p.advice",
    h("span", "Played ", h("b", describe(played)), h("b.amount.down", ` −${points(lost)}`)),
    h("span", "Better ", h("b", describe(better))),
  );
}

export function coachPanel(step, goToStep) {
  const { review, coach, coachFailure } = state;
  const download = h("a", { href: `games/${review.number}.jsonl` }, "Download");
  const failure = coachFailure && [
    h("p.empty", capital(coachFailure), "."),
    button("", "Ask again", () => loadCoach(review)),
  ];
  return h(
    "section.panel.coach",
    { key: "coach" },
    h("h2", "Points lost", download),
    coach
      ? [losses(step, goToStep), chart(step, goToStep), costliest(step, goToStep)]
      : failure || h("p.empty", "The coach is going through the game…"),
  );
}

function losses(step, goToStep) {
  const { review, viewpoint } = state;
  const player = (name, seat) =>
    h(
      `button.line-${seat}`,
      { "aria-pressed": seat === viewpoint, onclick: () => goToStep(step, seat) },
      named(name),
      h("b", points(lostSoFar(seat).at(-1))),
    );
  return [
    h(".losses", review.names.map(player)),
    h("small", `The champion's estimate, in ${GAMES[review.game].loss.unit}, on what each could see.`),
  ];
}

function chart(step, goToStep) {
  const { review, coach, viewpoint, chartsLoss } = state;
  const { standing } = GAMES[review.game];
  const last = review.moves.length;
  const series = review.names.map((_, seat) =>
    chartsLoss ? lostSoFar(seat) : review.steps.map((deal) => standing.of(deal)[seat]),
  );
  const top = Math.max(...series.flat(), GAMES[review.game].loss.small);
  const bottom = Math.min(...series.flat(), 0);
  const y = (value) => (top - value) / (top - bottom);
  const line = (values, seat) =>
    h(`polyline.line-${seat}`, {
      points: values.map((value, x) => `${x},${y(value)}`).join(" "),
      is: { own: seat === viewpoint },
    });
  // A line of no length is a dot that stays round, however the chart is stretched.
  const dot = ({ number, seat }) =>
    h(`polyline.dot.line-${seat}`, { points: `${number},${y(series[seat][number])} `.repeat(2) });
  const onclick = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    goToStep(Math.min(Math.max(Math.round((last * (clientX - left)) / width), 0), last));
  };
  const choice = (label, value) =>
    button("", label, () => update({ chartsLoss: value }), { "aria-pressed": chartsLoss === value });
  const frame = { viewBox: `0 0 ${last} 1`, preserveAspectRatio: "none" };
  return [
    h(".choices", choice("Lost so far", true), choice(standing.title, false)),
    h(
      "figure.chart",
      h("small", chartsLoss ? points(top) : top),
      h(
        "svg",
        { ...frame, role: "img", "aria-label": "The game's course, move by move", onclick },
        h("line", { x1: step, x2: step, y1: 0, y2: 1 }),
        series.map(line),
        coach.decisions.filter((each) => each.mistake).map(dot),
      ),
    ),
  ];
}

function costliest(step, goToStep) {
  const { review, coach, viewpoint } = state;
  const { describe } = GAMES[review.game];
  const mistakes = coach.decisions.filter((each) => each.mistake && each.seat === viewpoint);
  const show = (number) => {
    goToStep(number - 1);
    scrollTo(0, 0);
  };
  const entry = ({ number, played, lost, kind }) =>
    h(
      "button",
      { key: number, "aria-pressed": number === step + 1, onclick: () => show(number) },
      h("span", describe(played)),
      h("b.amount.down", `−${points(lost)}`),
      h("small", `Move ${number}`, kind && ` · ${kind}`),
    );
  const worst = mistakes.toSorted((a, b) => b.lost - a.lost).slice(0, MISTAKES_SHOWN);
  return [
    h("h3", "Costliest moves of ", named(review.names[viewpoint])),
    worst.length ? h(".mistakes", worst.map(entry)) : h("small", "No clear mistake."),
  ];
}
