// A control acts once, however it is clicked.

const DOUBLE_CLICK_MS = 500;
const CONTROLS = "button, a, summary, .toggle, .notices p";

let previous = null; // the control that was clicked last

/** For every click, before its control hears of it. */
export function guardClick(event) {
  const control = event.target.closest(CONTROLS);
  const byKey = event.detail === 0;
  if (!control || byKey || control.closest(".stepper")) return;
  // Cards lie so close that quick taps on two of them count as a double click.
  const nextCard = previous?.matches(".card") && control !== previous;
  previous = control;
  if (event.detail > 1 && !nextCard) {
    event.preventDefault();
    event.stopPropagation();
  } else if (!control.matches(".card")) {
    coverSpot(event);
    // Otherwise Enter would press it again, and not play the chosen cards.
    setTimeout(() => control.contains(document.activeElement) && document.activeElement.blur());
  }
}

/** For the buttons around a hand, which leave the focus on its card. */
export const keepsFocus = { onmousedown: (event) => event.preventDefault() };

/** Not every browser counts taps, and the second may hit a control that replaced the first. */
function coverSpot({ clientX, clientY }) {
  const cover = document.createElement("div");
  cover.className = "click-cover";
  cover.style.translate = `${clientX}px ${clientY}px`;
  cover.onmousedown = (event) => event.preventDefault();
  document.body.append(cover);
  setTimeout(() => cover.remove(), DOUBLE_CLICK_MS);
}
