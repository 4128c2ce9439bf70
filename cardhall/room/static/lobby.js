import { h } from "./dom.js";
import { GAMES } from "./games.js";
import { historyPanel } from "./history.js";
import { button, capital, named, toggle } from "./parts.js";
import { ask } from "./socket.js";
import { state, update } from "./state.js";

export function lobbyScreen() {
  return h(
    "main.lobby",
    { key: "lobby" },
    h(".offers", Object.keys(state.games).map(offer)),
    tablesPanel(state.lobby.tables),
    historyPanel(),
  );
}

function offer(game) {
  const { title, modes } = state.games[game];
  const options = { mode: modes[0], hints: true, ...state.opening[game] };
  const choose = (change) =>
    update({ opening: { ...state.opening, [game]: { ...options, ...change } } });
  const modeButton = (mode) =>
    button("", capital(mode), () => choose({ mode }), { "aria-pressed": mode === options.mode });
  return h(
    "section.offer",
    { "aria-label": title },
    h(".cover", GAMES[game].cover(), h("", h("h2", title), h("p", GAMES[game].blurb))),
    h(
      ".row",
      h(".choices", modes.map(modeButton)),
      toggle("Hints", options.hints, (hints) => choose({ hints })),
    ),
    h(
      ".row",
      button(".primary", "Play the champions", () => open({ game, ...options, champions: true })),
      button("", "Open a table", () => open({ game, ...options })),
    ),
  );
}

async function open(options) {
  if (await ask("open", options)) location.hash = `#/table/${state.table.number}`;
}

function tablesPanel(tables) {
  return h(
    "section.panel.tables",
    h("h2", "Tables", tables.length > 0 && h("small", "Double-click one to go there")),
    tables.length ? h("ul", tables.map(tableRow)) : h("p.empty", "No table is open yet."),
  );
}

function tableRow(table) {
  const href = `#/table/${table.number}`;
  const yours = state.lobby.yours.includes(table.number);
  const seat = (occupant) =>
    h("span.tag", { is: { free: !occupant, agent: occupant?.agent } }, named(occupant?.name ?? "free"));
  const details = [table.mode, table.running ? "playing" : "waiting", table.hints && "hints"];
  return h(
    "li",
    { key: table.number, ondblclick: () => (location.hash = href) },
    h(
      ".what",
      h("b", `Table ${table.number} · ${state.games[table.game].title}`),
      h("small", details.filter(Boolean).join(" · ")),
    ),
    h(".who", table.seats.map(seat)),
    h("a.button", { href, is: { primary: yours } }, yours ? "Return" : "Go"),
  );
}
