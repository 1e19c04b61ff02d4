// The keys that work anywhere on the page.
/** @import { Clock } from "./clock.js" */

/** @param {Clock} clock @param {number[]} samples The times of the plots' samples. @param {() => void} unpick */
export function watchKeys(clock, samples, unpick) {
  // A control keeps the focus after a click, but only one that was reached with Tab takes the space bar.
  let hasTabbed = false;
  document.addEventListener("pointerdown", () => (hasTabbed = false));
  const isTaken = (/** @type {KeyboardEvent} */ { target, key, altKey, ctrlKey, metaKey }) => {
    const type = target instanceof HTMLInputElement ? target.type : undefined;
    return altKey || ctrlKey || metaKey || type === "search" || (key === " " && hasTabbed && target !== document.body && type !== "range");
  };
  document.onkeydown = (event) => {
    hasTabbed ||= event.key === "Tab";
    if (isTaken(event)) return;
    const count = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (count) clock.skip(count, event.shiftKey ? samples : undefined);
    else if (event.key === " ") clock.toggle();
    else if (event.key === "Escape") unpick();
    else return;
    event.preventDefault();
  };
  // Buttons and boxes act when the bar comes up.
  document.onkeyup = (event) => {
    if (event.key === " " && !isTaken(event)) event.preventDefault();
  };
}
