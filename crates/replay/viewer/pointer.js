// Tells pointing and clicking in the 3D view from dragging.

/** A press that moves further than this, in pixels, is a drag. */
const CLICK_SLACK = 5;

/**
 * @param {HTMLElement} view
 * @param {(pixel: number[] | undefined) => void} pointed Gets nothing when the pointer leaves or drags.
 * @param {(pixel: number[]) => void} clicked
 */
export function watchPointer(view, pointed, clicked) {
  /** Where a press began, while it may still be a click. @type {number[] | undefined} */
  let pressed;
  view.addEventListener("pointerdown", (event) => {
    pressed = event.isPrimary && event.button === 0 ? [event.offsetX, event.offsetY] : undefined;
  });
  view.addEventListener("pointermove", ({ offsetX: x, offsetY: y, buttons }) => {
    if (pressed && Math.hypot(x - pressed[0], y - pressed[1]) > CLICK_SLACK) pressed = undefined;
    pointed(buttons ? undefined : [x, y]);
  });
  view.addEventListener("pointerleave", () => pointed(undefined));
  // The second click of a double click belongs to the camera.
  view.addEventListener("click", (event) => pressed && event.detail < 2 && clicked(pressed));
}
