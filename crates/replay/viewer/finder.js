// The searchable list of items, and the heading of the picked one with links to its relatives.
import { append, element } from "./dom.js";
/** @import { Item, Items } from "./items.js" */

/** The list grows by this many rows as it is scrolled. */
const ROWS_AT_ONCE = 200;
const MOST_RELATIVES = 8;

export class Finder {
  search = element("search", HTMLInputElement);
  list = element("found", HTMLElement);
  /** @type {Item[]} */
  found = [];

  /** @param {Items} items @param {(item: Item | undefined) => void} pick @param {(item: Item | undefined) => void} point */
  constructor(items, pick, point) {
    const { search, list } = this;
    this.items = items;
    this.pick = pick;
    this.point = point;
    search.onfocus = search.oninput = () => this.open();
    list.onscroll = () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && this.addRows();
    const box = element("finder", HTMLElement);
    box.onkeydown = (event) => this.press(event);
    document.addEventListener("pointerdown", ({ target }) => target instanceof Node && !box.contains(target) && this.close());
    element("unpick", HTMLButtonElement).onclick = () => pick(undefined);
  }

  open() {
    this.found = this.items.search(this.search.value);
    this.list.replaceChildren();
    this.list.hidden = false;
    this.addRows();
  }

  close() {
    if (this.list.hidden) return;
    this.list.hidden = true;
    this.search.blur();
    this.point(undefined);
  }

  addRows() {
    const shown = this.list.childElementCount;
    for (const item of this.found.slice(shown, shown + ROWS_AT_ONCE)) this.addButton(this.list, item);
  }

  /** @param {HTMLElement} parent @param {Item} item */
  addButton(parent, item) {
    const button = append(parent, "button");
    append(button, "small", item.kind);
    button.append(" ", item.name);
    button.title = this.items.describe(item);
    button.onclick = () => this.pick(item);
    button.onpointerenter = button.onfocus = () => this.point(item);
    button.onpointerleave = button.onblur = () => this.point(undefined);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const row = event.target instanceof HTMLButtonElement ? event.target : undefined;
    const next = {
      ArrowDown: row ? row.nextElementSibling : this.list.firstElementChild,
      ArrowUp: row?.previousElementSibling ?? this.search,
    }[event.key];
    if (next instanceof HTMLElement) next.focus();
    else if (event.key === "Enter" && !row && this.found.length) this.pick(this.found[0]);
    else if (event.key === "Escape") this.close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {Item | undefined} item */
  show(item) {
    this.close();
    this.search.value = "";
    element("picked", HTMLElement).hidden = !item;
    if (!item) return;
    element("picked-name", HTMLElement).textContent = item.name;
    element("picked-kind", HTMLElement).textContent = this.items.describe(item);
    const [row, relatives] = [element("relatives", HTMLElement), this.items.relatedTo(item)];
    row.replaceChildren();
    for (const other of relatives.slice(0, MOST_RELATIVES)) this.addButton(row, other);
    if (relatives.length > MOST_RELATIVES) append(row, "small", `and ${relatives.length - MOST_RELATIVES} more`);
  }
}
