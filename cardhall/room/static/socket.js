// The connection to the room. It comes back by itself, and the stored token gets the seat back.

import { notify, state, update } from "./state.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 8000;

let socket;
let onWelcome;
let retry = FIRST_RETRY_MS;
let silenceTimer;
let unanswered = []; // the room answers each message once, in order

/** Resolves to whether the room did it. A refusal is shown. */
export function ask(type, fields = {}) {
  if (socket?.readyState !== WebSocket.OPEN) {
    notify("Not connected to the room");
    return Promise.resolve(false);
  }
  const text = JSON.stringify({ type, ...fields });
  // Pressed again while a slow room has yet to answer.
  if (unanswered.at(-1)?.text === text) return unanswered.at(-1).answer;
  const request = { text };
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
  update({ online: false, notice: null });
  if (reason) notify(reason);
  setTimeout(connect, retry);
  retry = Math.min(2 * retry, LAST_RETRY_MS);
}

async function greet() {
  const [name, token] = ["name", "token"].map((key) => localStorage.getItem(key));
  if (await ask("hello", { name, token, heartbeat: true })) {
    retry = FIRST_RETRY_MS;
    update({ online: true, notice: null });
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
      localStorage.setItem("token", message.token);
      return update({ games: message.games });
    case "lobby":
      return update({ lobby: message, table: null, you: message.you });
    case "table":
      return showTable(message);
    case "heartbeat":
      return unanswered.length === 0 && ask("ping");
    case "notice":
      return notify(message.text);
    case "refused":
      notify(message.reason);
      return unanswered.shift().resolve(false);
    case "done":
      return unanswered.shift().resolve(true);
  }
}

function showTable(table) {
  if (!table.running) Object.assign(state, { picked: [], stake: 0, lastResult: null });
  if (table.running && state.typedBet !== null && Number(state.typedBet) !== table.bet) {
    notify(`The cards were dealt at a bet of ${table.bet}`);
  }
  if (table.running || table.seat !== 0) state.typedBet = null;
  update({ table, you: table.you, received: performance.now() });
}

export async function move(text) {
  if (await ask("move", { move: text, turn: state.table.turn })) {
    update({ picked: [], stake: 0 });
  }
}
