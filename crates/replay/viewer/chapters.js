// The list of a recording's chapters. The chosen one plays over and over.
import { append, element } from "./dom.js";
/** @import { Clock } from "./clock.js" */
/** @import { Chapter } from "./data.js" */

export class Chapters {
  /** @param {Chapter[]} chapters @param {Clock} clock */
  constructor(chapters, clock) {
    const list = element("chapters", HTMLElement);
    list.hidden = chapters.length === 0;
    this.clock = clock;
    this.buttons = chapters.map(({ title, detail, start }) => {
      const button = append(list, "button", title);
      append(button, "small", detail);
      button.onclick = () => {
        clock.seek(start);
        clock.setPlaying(true);
      };
      return button;
    });
  }

  /** Marks the chapter that the clock is in. */
  draw() {
    const { chapter } = this.clock;
    this.buttons.forEach((button, k) => button.setAttribute("aria-current", `${k === chapter}`));
  }
}
