// Finding and making the page's elements.

/** @template {HTMLElement} T @param {string} id @param {new () => T} kind @returns {T} */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page has no element "${id}"`);
}

/**
 * Adds a child that holds `text`, which is never read as markup.
 * @template {keyof HTMLElementTagNameMap} K @param {Element} parent @param {K} tag
 */
export function append(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

/** Gives a canvas one pixel for each of the screen's. @type {(canvas: HTMLCanvasElement) => void} */
export function fitCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((length) => Math.max(1, Math.round(length * devicePixelRatio)));
  // Setting a size clears the canvas, even if it is the same.
  if (canvas.width !== width || canvas.height !== height) [canvas.width, canvas.height] = [width, height];
}

/** How much a turn of the wheel zooms out. @type {(event: WheelEvent) => number} */
export const wheelFactor = (event) => Math.exp(event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 0.0012 : 0.04));
