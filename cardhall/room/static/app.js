// Chooses the screen from the address: #/table/3, #/game/7, or else the lobby.

import { guardClick } from "./clicks.js";
import { h, patch } from "./dom.js";
import { followHistory } from "./history.js";
import { lobbyScreen } from "./lobby.js";
import { button, named, number } from "./parts.js";
import { loadReview, reviewKey, reviewScreen, reviewToolbar } from "./review.js";
import { ask, connect } from "./socket.js";
import { onChange, state, update } from "./state.js";
import { clockWarning, tableKey, tableScreen, tableToolbar } from "./table.js";

const TICK_MS = 200;

let shownPlace = null;

function changePlace() {
  update({ review: null, picked: [], stake: 0, typedBet: null, lastResult: null });
  follow();
}

/** Also after a reconnection, which keeps whatever the visitor had chosen. */
async function follow() {
  const address = location.hash;
  const [, place, id] = address.match(/^#\/(table|game)\/(\d{1,15})$/) ?? [];
  if (!state.online) return;
  const arrived = await ask("go", { table: place === "table" ? Number(id) : null });
  const found = arrived && (place !== "game" || state.review || (await loadReview(id)));
  if (!found && state.online && place && location.hash === address) location.replace("#/");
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
    review ? reviewToolbar() : table ? tableToolbar() : h("span.spacer"),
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
  const lines = [offline || (state.table && clockWarning()), state.notice];
  const notices = lines.map((line) => line && h("p", line));
  patch(document.getElementById("app"), [
    screen(),
    h(".notices", { key: "notices", role: "alert" }, notices),
  ]);
  scrollToNewPlace();
}

/** A new deal counts as one, since the button for it may be far down a long settlement. */
function scrollToNewPlace() {
  const { review, table } = state;
  const place = [review?.steps[0].number, table?.number, table?.running].join();
  if (place !== shownPlace) scrollTo(0, 0);
  shownPlace = place;
}

/** The second half of a double click leaves what the first had to say. */
function clearNotice({ detail, repeat, target }) {
  if (state.notice && !(detail > 1 || repeat || target.matches(".click-cover"))) {
    update({ notice: null });
  }
}

function onKey(event) {
  const typing = event.target.matches("input:not([type=checkbox]), select");
  if (typing || state.naming || event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down acts once, unless it steps.
  if (event.repeat && /^(.|Enter)$/.test(event.key)) return event.preventDefault();
  const action = state.review ? reviewKey(event) : state.table && tableKey(event);
  if (!action) return;
  event.preventDefault();
  action();
}

onChange(draw);
onChange(followHistory);
addEventListener("hashchange", changePlace);
addEventListener("click", guardClick, { capture: true });
for (const action of ["click", "keydown"]) addEventListener(action, clearNotice, { capture: true });
addEventListener("keydown", onKey);
setInterval(() => (state.table?.clock || state.table?.pause) && draw(), TICK_MS);

update({ naming: !localStorage.getItem("name") });
if (!state.naming) connect(follow);
