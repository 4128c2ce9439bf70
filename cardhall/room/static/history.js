// The lobby's list of finished games.

import { h } from "./dom.js";
import { button, named } from "./parts.js";
import { notify, state, update } from "./state.js";

const WHEN = { dateStyle: "medium", timeStyle: "short" };
let gamesKnown = 0;

export async function fetchJson(path) {
  try {
    const response = await fetch(path);
    if (response.ok) return await response.json();
    notify(await response.text());
  } catch {
    notify("The room does not answer");
  }
  return null;
}

export async function followHistory() {
  if (!state.lobby || state.lobby.games_played === gamesKnown) return;
  gamesKnown = state.lobby.games_played;
  const latest = await fetchJson("games");
  if (!latest) return;
  // Older pages that are already shown stay, as long as they join on.
  const oldest = latest.at(-1)?.number;
  const joins = state.history.some((game) => game.number === oldest);
  update({
    history: [...latest, ...state.history.filter((game) => joins && game.number < oldest)],
  });
}

async function showOlder() {
  const shown = state.history;
  const older = await fetchJson(`games?before=${shown.at(-1).number}`);
  if (older) update({ history: [...shown, ...older] });
}

export function historyPanel() {
  const games = state.history;
  return h(
    "section.panel.history",
    h("h2", "Finished games", games.length > 0 && h("a", { href: "games.jsonl" }, "Download all")),
    games.length ? h("ul", games.map(gameRow)) : h("p.empty", "Every finished game is kept here."),
    games.at(-1)?.number > 1 && button("", "Show older games", showOlder),
  );
}

function gameRow(game) {
  const player = (name, seat) => h("span.tag", { is: { won: seat === game.winner } }, named(name));
  return h(
    "li",
    { key: game.number },
    h(
      ".what",
      h("b", `Game ${game.number} · ${state.games[game.game].title}`),
      h("small", new Date(game.ended).toLocaleString(undefined, WHEN)),
    ),
    h(".who", game.names.map(player)),
    h("a.button", { href: `#/game/${game.number}` }, "Review"),
  );
}
