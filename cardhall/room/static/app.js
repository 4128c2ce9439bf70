// Chooses the screen from the address: #/table/3, #/game/7, or else the lobby.

import { h, patch } from "./dom.js";
import { followHistory } from "./history.js";
import { lobbyScreen } from "./lobby.js";
import { button, named, number } from "./parts.js";
import { loadReview, reviewKey, reviewScreen } from "./review.js";
import { ask, connect } from "./socket.js";
import { onChange, state, update } from "./state.js";
import { tableKey, tableScreen } from "./table.js";

const TICK_MS = 200;

async function follow() {
  const [, place, id] = location.hash.match(/^#\/(table|game)\/(\d{1,15})$/) ?? [];
  update({ review: null, picked: [], stake: 0 });
  if (!state.online) return;
  const arrived = await ask("go", { table: place === "table" ? Number(id) : null });
  const found = arrived && (place !== "game" || (await loadReview(id)));
  if (!found && state.online && place) location.replace("#/");
}

async function chooseName(event) {
  event.preventDefault();
  const name = event.target.elements.name.value;
  if (!state.games) {
    localStorage.setItem("name", name);
    update({ naming: false });
    connect(follow);
  } else if (await ask("rename", { name })) {
    update({ naming: false });
  }
}

function nameScreen() {
  const input = {
    name: "name",
    required: "",
    maxlength: 24,
    autofocus: "",
    value: state.you?.name,
  };
  return h(
    "main.entrance",
    { key: "name" },
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", "cardhall"),
    h("p", "Big2 and Big Small, against people and agents."),
    h(
      "form",
      { onsubmit: chooseName },
      h("input", { ...input, "aria-label": "Your name", placeholder: "Your name" }),
      h("button.primary", "Enter"),
      state.you && button("", "Cancel", () => update({ naming: false })),
    ),
  );
}

function header() {
  const { you, table, review } = state;
  const rename = { title: "Change your name", onclick: () => update({ naming: true }) };
  return h(
    "header",
    h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), h("span", "cardhall")),
    (table || review) && h("a.button", { href: "#/" }, "Lobby"),
    h("span.spacer"),
    you.broke && button(".primary", "Start afresh", () => ask("afresh")),
    h("button.you", rename, named(you.name)),
    h("span.money", { title: "Your money" }, number(you.money)),
  );
}

function screen() {
  if (state.naming) return nameScreen();
  if (!state.you) return h("main.entrance", h("p", "Connecting…"));
  const main = state.review ? reviewScreen : state.table ? tableScreen : lobbyScreen;
  return [header(), main()];
}

function draw() {
  const offline = state.you && !state.online && "Connection lost. Trying again…";
  const notice = state.notice ?? offline;
  const notices = h(".notices", { key: "notices", role: "alert" }, notice && h("p", notice));
  patch(document.getElementById("app"), [screen(), notices]);
}

function onKey(event) {
  const typing = event.target.matches("input:not([type=checkbox]), select");
  if (typing || state.naming || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = state.review ? reviewKey(event) : state.table && tableKey(event);
  if (!action) return;
  event.preventDefault();
  action();
}

onChange(draw);
onChange(followHistory);
addEventListener("hashchange", follow);
for (const action of ["click", "keydown"])
  addEventListener(action, () => state.notice && update({ notice: null }), { capture: true });
addEventListener("keydown", onKey);
setInterval(() => (state.table?.clock || state.table?.pause) && draw(), TICK_MS);

update({ naming: !localStorage.getItem("name") });
if (!state.naming) connect(follow);
