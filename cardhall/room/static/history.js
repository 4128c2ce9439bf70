// The lobby's list of finished games.

import { h } from "./dom.js";
import { button, named, presetTitle } from "./parts.js";
import { notify, state, update } from "./state.js";

const WHEN = { dateStyle: "medium", timeStyle: "short" };
const TIMEOUT_MS = 15000;
const RETRY_MS = 2000;

let gamesKnown = 0;
let fetching = false;

/** Resolves to null if it fails, after telling `onFailure` why. */
export async function fetchJson(path, onFailure = notify) {
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return await response.json();
    onFailure(await reasonOf(response));
  } catch {
    onFailure("The room does not answer");
  }
  return null;
}

/** The room's own errors are one plain line. Anything else is a proxy's page. */
async function reasonOf(response) {
  const text = await response.text();
  const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain");
  if (isPlain && /^[^<\n]{1,200}$/.test(text)) return text;
  return `The room does not answer (error ${response.status})`;
}

export async function followHistory() {
  const played = state.lobby?.games_played ?? 0;
  if (fetching || played === gamesKnown) return;
  fetching = true;
  const latest = await latestGames();
  if (!latest) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  fetching = false;
  if (!latest) return followHistory();
  gamesKnown = played;
  // Older pages that are already shown stay, as long as they join on.
  const oldest = latest.at(-1)?.number;
  const joins = state.history.some((game) => game.number === oldest);
  const older = state.history.filter((game) => joins && game.number < oldest);
  update({ history: [...latest, ...older], historyFailed: false });
}

/** After a reload, as far back as the list went before. */
async function latestGames() {
  const onFailure = () => update({ historyFailed: true });
  const oldest = state.history.length ? null : sessionStorage.getItem("oldest game");
  let games = await fetchJson("games", onFailure);
  while (oldest && games?.at(-1)?.number > Number(oldest)) {
    const older = await fetchJson(`games?before=${games.at(-1).number}`, onFailure);
    games = older && [...games, ...older];
  }
  return games;
}

async function showOlder() {
  const shown = state.history;
  const older = await fetchJson(`games?before=${shown.at(-1).number}`);
  if (!older) return;
  sessionStorage.setItem("oldest game", older.at(-1).number);
  update({ history: [...shown, ...older] });
}

export function historyPanel() {
  const games = state.history;
  const note = state.historyFailed
    ? "The list could not be loaded. Trying again…"
    : games.length === 0 && "Every finished game is kept here.";
  return h(
    "section.panel.history",
    h("h2", "Finished games", games.length > 0 && h("a", { href: "games.jsonl" }, "Download all")),
    note && h("p.empty", note),
    games.length > 0 && h("ul", games.map(gameRow)),
    games.at(-1)?.number > 1 && button("", "Show older games", showOlder),
  );
}

function gameRow(game) {
  const player = (name, seat) => h("span.tag", { is: { won: seat === game.winner } }, named(name));
  const ended = new Date(game.ended).toLocaleString(undefined, WHEN);
  // The names say how many played, which may be fewer than the table had seats for.
  const mode = !game.mode.endsWith("seats") && game.mode;
  const retry = game.retry && `game ${game.retry.game} again`;
  return h(
    "li",
    { key: game.number },
    h(
      ".what",
      h("b", `Game ${game.number} · ${state.games[game.game].title}`),
      h("small", [mode, game.preset && presetTitle(game.preset), retry, ended].filter(Boolean).join(" · ")),
    ),
    h(".who", game.names.map(player), game.winner === null && h("b.draw", "Draw")),
    h("a.button", { href: `#/game/${game.number}` }, "Review"),
  );
}
