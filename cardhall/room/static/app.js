// Chooses the screen from the address: #/table/3, #/game/7, #/game/7/12, or else the lobby.

import { guardClick } from "./clicks.js";
import { closeDialog, dialog, focusDialog } from "./dialog.js";
import { h, render } from "./dom.js";
import { followHistory } from "./history.js";
import { lobbyScreen } from "./lobby.js";
import { noticeArea, putNoticesAway } from "./notices.js";
import { button, named, number } from "./parts.js";
import { loadReview, reviewKey, reviewScreen, reviewToolbar } from "./review.js";
import { ask, connect } from "./socket.js";
import { onChange, state, update } from "./state.js";
import { tableKey, tableScreen, tableToolbar } from "./table.js";

const TICK_MS = 200;
const ADDRESS = /^#\/(table|game)\/(\d{1,15})(?:\/(\d{1,5}))?$/;

let shownPlace = null;

function changePlace() {
  update({ review: null, typedBet: null, agentChoice: null, dialog: null });
  follow();
}

/** Also after a reconnection, which keeps whatever the visitor had chosen. */
async function follow() {
  const address = location.hash;
  const [, place, id, frame = 0] = address.match(ADDRESS) ?? [];
  if (!state.online) return;
  const table = place === "table" ? Number(id) : null;
  const arrived = await ask("go", { table, away: state.away });
  const found =
    arrived && (place !== "game" || state.review || (await loadReview(id, Number(frame))));
  if (!found && state.online && place && location.hash === address) location.replace("#/");
}

/** Nobody is dealt in, and played for, while they read a review in another tab. */
function followAttention({ target }) {
  const away = Boolean(target.closest?.("a[target=_blank]"));
  if (away === state.away || target.matches?.(".click-cover")) return;
  state.away = away;
  follow();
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
    you.broke && !table && !review && button(".primary", "Start afresh", () => ask("afresh")),
    h("button.you", rename, named(you.name)),
    h("span.money", { title: "Your money", is: { idle: !table?.for_money } }, number(you.money)),
  );
}

/** The lobby is not shown on the way to a table or a game, or it would lose its place. */
function currentScreen() {
  if (state.naming) return nameScreen;
  if (state.you && state.review) return reviewScreen;
  if (state.you && state.table) return tableScreen;
  return state.you && !ADDRESS.test(location.hash) ? lobbyScreen : waitingScreen;
}

function waitingScreen() {
  return h("main.entrance", h("p", state.you ? "Loading…" : "Connecting…"));
}

function draw() {
  const screen = currentScreen();
  const inside = state.you && !state.naming;
  render(document.getElementById("app"), [inside && header(), noticeArea(), screen(), dialog()]);
  scrollToNewPlace(screen);
  focusDialog();
}

/** A new deal counts as one, since the button for it may be far down a long settlement. */
function scrollToNewPlace(screen) {
  const { review, table, history } = state;
  const listed = screen === lobbyScreen && history.length > 0;
  const place = [screen.name, listed, review?.number, table?.number, table?.running].join();
  if (place === shownPlace) return;
  shownPlace = place;
  if (screen === tableScreen) sessionStorage.removeItem("lobby scroll");
  if (listed) scrollTo(0, Number(sessionStorage.getItem("lobby scroll") ?? scrollY));
  else scrollTo(0, 0);
}

function keepLobbyScroll() {
  const listed = currentScreen() === lobbyScreen && state.history.length > 0;
  if (listed) sessionStorage.setItem("lobby scroll", scrollY);
}

function onKey(event) {
  if (state.dialog) return event.key === "Escape" && closeDialog();
  const typing = event.target.matches("input:not([type=checkbox]), select");
  if (typing || state.naming || event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down acts once, unless it steps.
  if (event.repeat && /^(.|Enter)$/.test(event.key)) return event.preventDefault();
  const action = state.review ? reviewKey(event) : state.table && tableKey(event);
  if (!action) return;
  event.preventDefault();
  action();
}

history.scrollRestoration = "manual"; // the browser would try before the page has its content
onChange(draw);
onChange(followHistory);
addEventListener("hashchange", changePlace);
addEventListener("click", guardClick, { capture: true });
addEventListener("click", putNoticesAway, { capture: true });
addEventListener("click", followAttention, { capture: true });
addEventListener("auxclick", followAttention);
addEventListener("focus", followAttention);
addEventListener("keydown", putNoticesAway, { capture: true });
addEventListener("scroll", keepLobbyScroll);
addEventListener("keydown", onKey);
setInterval(() => (state.table?.clock || state.table?.pause) && draw(), TICK_MS);

update({ naming: !localStorage.getItem("name") });
if (!state.naming) connect(follow);
