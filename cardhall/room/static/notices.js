// Notices hang below the header. They take their own clicks, so none reaches a control beneath.

import { withCards } from "./big2.js";
import { h } from "./dom.js";
import { state, update } from "./state.js";
import { clockWarning } from "./table.js";

export function noticeArea() {
  const { you, online, table, notices } = state;
  const warning = you && !online ? "Connection lost. Trying again…" : table && clockWarning();
  const onclick = () => update({ warnedAt: table?.turn });
  const notice = ({ text, game, cards }) =>
    h(
      "p",
      { key: text, onclick: () => update({ notices: [] }) },
      cards ? withCards(text) : text,
      game && [". ", h("a", { href: `#/game/${game}`, target: table ? "_blank" : null }, "Review")],
    );
  return h(
    ".notices",
    { key: "notices" },
    h("", { role: "alert" }, warning && h("p", { onclick }, warning), notices.map(notice)),
  );
}

/** At the next click or key. The second half of a double click leaves what the first had to say. */
export function putNoticesAway({ detail, repeat, target }) {
  const stays = detail > 1 || repeat || target.closest(".click-cover, .notices");
  if (state.notices.length && !stays) update({ notices: [] });
}
