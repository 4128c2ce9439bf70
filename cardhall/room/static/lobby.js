import { h } from "./dom.js";
import { GAMES } from "./games.js";
import { historyPanel } from "./history.js";
import { button, capital, named, presetTitle, toggle } from "./parts.js";
import { afterRules, rulesButton } from "./rules.js";
import { openTable } from "./socket.js";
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
  const { title, modes, presets } = state.games[game];
  const options = { game, mode: modes[0], preset: null, hints: true, ...state.opening[game] };
  const choose = (change) =>
    update({ opening: { ...state.opening, [game]: { ...options, ...change } } });
  const modeButton = (mode) =>
    button("", capital(mode), () => choose({ mode }), { "aria-pressed": mode === options.mode });
  const play = () => afterRules(game, () => openTable("open", { ...options, champions: true }));
  return h(
    "section.offer",
    { "aria-label": title },
    h(".cover", GAMES[game].cover(), h("", h("h2", title), h("p", GAMES[game].blurb))),
    h(
      ".row",
      h(".choices", modes.map(modeButton)),
      toggle("Hints", options.hints, (hints) => choose({ hints })),
    ),
    h(".row", presetMenu(Object.keys(presets), options.preset, choose), rulesButton(options)),
    h(
      ".row",
      button(".primary", "Play the champions", play),
      button("", "Open a table", () => openTable("open", options)),
    ),
  );
}

function presetMenu(presets, chosen, choose) {
  if (presets.length === 0) return h("small", "Played for chips, not for money.");
  const onchange = ({ target }) => choose({ preset: target.value || null });
  const menu = h(
    "select",
    { "aria-label": "House rules", value: chosen ?? "", onchange },
    h("option", { value: "" }, "Default rules"),
    presets.map((value) => h("option", { value }, `${presetTitle(value)} rules`)),
  );
  return [menu, h("small", chosen ? "for points" : "for money")];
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
  const details = [
    table.mode,
    table.preset && presetTitle(table.preset),
    table.practice && "practice",
    table.running ? "playing" : "waiting",
    table.hints && "hints",
  ];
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
