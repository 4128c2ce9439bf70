// The connection to the room. It comes back by itself, and the stored token gets the seat back.

import { GAMES } from "./games.js";
import { NOTHING_CHOSEN, notify, state, update } from "./state.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 8000;
const READING_MS = 700; // a click that comes sooner after a raise was meant for the old bet
const TOKENS_AT_ONCE = 32; // as many as fit in a message

let socket;
let onWelcome;
let retry = FIRST_RETRY_MS;
let silenceTimer;
let readingTimer;
let token; // of the room that this page has been in
let unanswered = []; // the room answers each message once, in order

/** Resolves to whether the room did it. A refusal is shown, or else given to `onRefusal`. */
export function ask(type, fields = {}, onRefusal = notify) {
  if (socket?.readyState !== WebSocket.OPEN) {
    notify("Not connected to the room");
    return Promise.resolve(false);
  }
  const text = JSON.stringify({ type, ...fields });
  // Pressed again while a slow room has yet to answer.
  if (unanswered.at(-1)?.text === text) return unanswered.at(-1).answer;
  const request = { text, onRefusal };
  request.answer = new Promise((resolve) => (request.resolve = resolve));
  unanswered.push(request);
  socket.send(text);
  return request.answer;
}

export function connect(welcomed = onWelcome) {
  const url = new URL("socket", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  onWelcome = welcomed;
  socket = new WebSocket(url);
  socket.onopen = greet;
  socket.onmessage = (event) => hear(JSON.parse(event.data));
  socket.onclose = (event) => reconnect(event.reason);
  watchForSilence();
}

function watchForSilence() {
  clearTimeout(silenceTimer);
  silenceTimer = setTimeout(reconnect, 1000 * state.waits.silence);
}

/** It does not wait for the closing handshake, which a dead connection never completes. */
function disconnect() {
  clearTimeout(silenceTimer);
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  unanswered.splice(0).forEach(({ resolve }) => resolve(false));
}

function reconnect(reason) {
  disconnect();
  update({ online: false, notices: [] });
  if (reason) notify(reason);
  setTimeout(connect, retry);
  retry = Math.min(2 * retry, LAST_RETRY_MS);
}

/** Rooms with different data may take turns at one address, so every room's token is kept. */
function storedTokens() {
  return (localStorage.getItem("token") ?? "").split(" ").filter(Boolean);
}

function keepToken(given) {
  localStorage.setItem("token", [...new Set([given, ...storedTokens()])].join(" "));
  if (token && token !== given) {
    // In another room, the same numbers mean other tables and games.
    sessionStorage.clear();
    location.replace(location.pathname);
  }
  token = given;
}

/** Only the last try has a name, since that makes a new player if no token is known. */
async function sayHello() {
  const tokens = storedTokens();
  while (tokens.length > TOKENS_AT_ONCE) {
    const some = tokens.splice(0, TOKENS_AT_ONCE);
    if (await ask("hello", { tokens: some, heartbeat: true }, () => {})) return true;
  }
  return ask("hello", { name: localStorage.getItem("name") ?? "", tokens, heartbeat: true });
}

async function greet() {
  if (await sayHello()) {
    retry = FIRST_RETRY_MS;
    update({ online: true, notices: [] });
    onWelcome();
  } else if (socket.readyState === WebSocket.OPEN) {
    localStorage.removeItem("name");
    disconnect();
    update({ naming: true, games: null, you: null });
  }
}

function hear(message) {
  state.waits = message.waits ?? state.waits;
  watchForSilence();
  if (message.you) localStorage.setItem("name", message.you.name);
  switch (message.type) {
    case "welcome":
      keepToken(message.token);
      return update({ games: message.games });
    case "lobby":
      return update({ lobby: message, table: null, you: message.you });
    case "table":
      return showTable(message);
    case "heartbeat":
      return unanswered.length === 0 && ask("ping");
    case "notice":
      return notify(message.text, { game: message.game });
    case "refused":
      unanswered[0].onRefusal(message.reason);
      return unanswered.shift().resolve(false);
    case "done":
      return unanswered.shift().resolve(true);
  }
}

function showTable(table) {
  if (decision(table) !== decision(state.table)) Object.assign(state, NOTHING_CHOSEN);
  if (table.running && state.typedBet !== null && Number(state.typedBet) !== table.bet) {
    notify(`The cards were dealt at a bet of ${table.bet}`);
  }
  if (table.running || table.seat !== 0) state.typedBet = null;
  followBet(table);
  update({ table, you: table.you, received: performance.now() });
}

/** Names the decision that the visitor's picks are for: their next one, in this very deal. */
function decision(table) {
  if (!table?.running) return null;
  const { game, number, turn, deal } = table;
  const made = GAMES[game].decisionsMade(deal, deal.private.findIndex(Boolean));
  return [number, turn - deal.moves_made, made].join();
}

function followBet({ number, bet }) {
  const arrived = number !== state.table?.number;
  if (!arrived && bet === state.table.bet) return;
  clearTimeout(readingTimer);
  if (arrived || bet <= state.seenBet) state.seenBet = bet;
  else readingTimer = setTimeout(() => update({ seenBet: bet }), READING_MS);
}

export function move(text) {
  return ask("move", { move: text, turn: state.table.turn }, (why) => notify(why, { cards: true }));
}

/** For a message that opens a table. */
export async function openTable(type, fields) {
  if (await ask(type, fields)) location.hash = `#/table/${state.table.number}`;
}
