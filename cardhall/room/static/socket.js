// The connection to the room. It comes back by itself, and the stored token gets the seat back.

import { notify, state, update } from "./state.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 8000;

let socket;
let retry = FIRST_RETRY_MS;
let answers = []; // the room answers each message once, in order

/** Resolves to whether the room did it. A refusal is shown. */
export function ask(type, fields = {}) {
  if (socket?.readyState !== WebSocket.OPEN) {
    notify("Not connected to the room");
    return Promise.resolve(false);
  }
  socket.send(JSON.stringify({ type, ...fields }));
  return new Promise((resolve) => answers.push(resolve));
}

export function connect(onWelcome) {
  const url = new URL("socket", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  socket = new WebSocket(url);
  socket.onopen = () => greet(onWelcome);
  socket.onmessage = (event) => hear(JSON.parse(event.data));
  socket.onclose = (event) => {
    answers.splice(0).forEach((resolve) => resolve(false));
    update({ online: false });
    if (event.reason) notify(event.reason);
    setTimeout(() => connect(onWelcome), retry);
    retry = Math.min(2 * retry, LAST_RETRY_MS);
  };
}

async function greet(onWelcome) {
  const [name, token] = ["name", "token"].map((key) => localStorage.getItem(key));
  if (await ask("hello", { name, token })) {
    retry = FIRST_RETRY_MS;
    update({ online: true, naming: false, notice: null });
    onWelcome();
  } else if (socket.readyState === WebSocket.OPEN) {
    localStorage.removeItem("name");
    socket.onclose = null;
    socket.close();
    update({ naming: true });
  }
}

function hear(message) {
  if (message.you) localStorage.setItem("name", message.you.name);
  switch (message.type) {
    case "welcome":
      localStorage.setItem("token", message.token);
      return update({ games: message.games });
    case "lobby":
      return update({ lobby: message, table: null, you: message.you });
    case "table":
      if (!message.running) Object.assign(state, { picked: [], stake: 0 });
      return update({ table: message, you: message.you, received: performance.now() });
    case "notice":
      return notify(message.text);
    case "refused":
      notify(message.reason);
      return answers.shift()(false);
    case "done":
      return answers.shift()(true);
  }
}

export async function move(text) {
  if (await ask("move", { move: text, turn: state.table.turn })) {
    update({ picked: [], stake: 0 });
  }
}
