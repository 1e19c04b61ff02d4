// Says what the force arrows' lengths and colours mean.
import { largestForce } from "./arrows.js";
import { element } from "./dom.js";
import { newtons, roundUp } from "./numbers.js";
/** @import { ForceArrows } from "./arrows.js" */
/** @import { Manifold } from "./contacts.js" */

const SHORTEST_BAR_PIXELS = 36;

/**
 * @param {ForceArrows} arrows @param {Manifold[] | undefined} manifolds Those shown, unless arrows are off.
 * @param {number} pixelsPerMetre At the camera's target.
 */
export function showLegend(arrows, manifolds, pixelsPerMetre) {
  element("legend", HTMLElement).hidden = !manifolds;
  if (!manifolds) return;
  const pixelsPerNewton = pixelsPerMetre * arrows.metresPerNewton;
  const force = Math.min(roundUp(SHORTEST_BAR_PIXELS / pixelsPerNewton), arrows.cap);
  element("scale-bar", HTMLElement).style.width = `${force * pixelsPerNewton}px`;
  element("scale", HTMLElement).textContent = newtons(force);
  const largest = largestForce(manifolds);
  element("capped-row", HTMLElement).hidden = largest <= arrows.cap;
  element("capped", HTMLElement).textContent = `cut off at ${newtons(arrows.cap)}; the largest is ${newtons(largest)}`;
}
