// A sheet that lies over the screen, such as the rules. A running game goes on beneath it.

import { h } from "./dom.js";
import { button } from "./parts.js";
import { state, update } from "./state.js";

export function closeDialog() {
  update({ dialog: null });
}

export function dialog() {
  if (!state.dialog) return null;
  const { title, content, next } = state.dialog;
  const goOn = () => {
    closeDialog();
    next();
  };
  const onclick = ({ target, currentTarget }) => target === currentTarget && closeDialog();
  return h(
    ".backdrop",
    { key: "dialog", onclick },
    h(
      ".sheet.over",
      { role: "dialog", "aria-label": title, tabindex: -1 },
      content,
      h(
        ".row",
        button("", "Close", closeDialog, { title: "Esc" }),
        next && button(".primary", "Got it, play", goOn),
      ),
    ),
  );
}

/** The keys then scroll it and reach its buttons, and not those beneath. */
export function focusDialog() {
  const sheet = document.querySelector("[role=dialog]");
  if (sheet && !sheet.contains(document.activeElement)) sheet.focus();
}
