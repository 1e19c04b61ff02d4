// Ties the 3D view, the plots and the list to one clock and one picked item.
import { Chapters } from "./chapters.js";
import { Clock } from "./clock.js";
import { readReplay } from "./data.js";
import { element } from "./dom.js";
import { Finder } from "./finder.js";
import { Items } from "./items.js";
import { watchKeys } from "./keys.js";
import { Panel } from "./panel.js";
import { Stage } from "./stage.js";
/** @import { Replay } from "./data.js" */
/** @import { Item } from "./items.js" */

class Player {
  pending = false;

  /** @param {Replay} replay */
  constructor(replay) {
    const items = new Items(replay);
    this.clock = new Clock(replay, this.redraw);
    this.chapters = new Chapters(replay.chapters ?? [], this.clock);
    this.stage = new Stage(items, this.clock, this.redraw, this.pick);
    this.panel = new Panel(items, this.clock, this.redraw);
    this.finder = new Finder(items, this.pick, (item) => {
      this.stage.listed = item;
      this.redraw();
    });
    watchKeys(this.clock, replay.overview.times, () => this.pick(undefined));
    this.pick(undefined);
  }

  /** @type {(item: Item | undefined) => void} */
  pick = (item) => {
    this.finder.show(item);
    this.panel.show(item);
    [this.stage.picked, this.stage.listed] = [item, undefined];
    this.redraw();
  };

  /** Asks for one picture. A paused page draws nothing until something changes. @type {() => void} */
  redraw = () => {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame((now) => {
      this.pending = false;
      this.clock.tick(now);
      this.chapters.draw();
      this.stage.draw();
      this.panel.draw();
    });
  };

  /** A link that ends in #t=1.5 opens paused at that time. Returns whether this one does. */
  followLink() {
    const time = Number.parseFloat(new URLSearchParams(location.hash.slice(1)).get("t") ?? "");
    if (Number.isFinite(time)) this.clock.seek(time);
    return Number.isFinite(time);
  }
}

/** @type {(id: string, text: string) => void} */
function say(id, text) {
  Object.assign(element(id, HTMLElement), { textContent: text, hidden: false });
}

try {
  const [header, arrays] = ["replay-header", "replay-arrays"].map((id) => element(id, HTMLScriptElement).text);
  const replay = await readReplay(header, arrays);
  say("title", (document.title = replay.title));
  say("subtitle", replay.subtitle);
  const player = new Player(replay);
  if (replay.stop) say("stop", `The run stopped at ${player.clock.format(replay.stop.time)} s: ${replay.stop.cause}`);
  window.onhashchange = () => player.followLink();
  if (!player.followLink()) player.clock.setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
} catch (error) {
  say("message", `The replay cannot be shown: ${error instanceof Error ? error.message : error}`);
  console.error(error);
}
