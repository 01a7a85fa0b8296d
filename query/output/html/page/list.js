// The list box of every view.

/** Browsers clamp an element's height at 17 million pixels or more; past this we scale. */
const TALLEST_LIST = 8e6;
const ROW_HEIGHT = 30;

/**
 * A list box that keeps only the rows in view in the document, so its length costs nothing.
 * @template Item
 */
class VirtualList {
  /**
   * @param {HTMLElement} element
   * @param {{cells: (item: Item) => Node[], open: (item: Item) => void,
   *   move?: (item: Item) => void, hover?: (item: ?Item) => void}} actions
   */
  constructor(element, actions) {
    this.element = element;
    this.actions = actions;
    /** @type {Item[]} */
    this.items = [];
    this.cursor = -1;
    this.rows = make("div.rows");
    this.extent = make("div.extent", this.rows);
    element.append(this.extent);
    element.classList.add("list");
    element.setAttribute("role", "listbox");
    element.tabIndex = 0;
    element.addEventListener("scroll", () => this.render());
    element.addEventListener("keydown", (event) => this.press(event));
    element.addEventListener("click", (event) => this.click(event));
    element.addEventListener("mouseover", (event) =>
      actions.hover?.(this.items[this.indexAt(event)] ?? null),
    );
    element.addEventListener("mouseleave", () => actions.hover?.(null));
    new ResizeObserver(() => this.render()).observe(element);
  }

  /** @param {Item[]} items */
  show(items) {
    this.items = items;
    this.cursor = -1;
    this.extent.style.height = `${Math.min(items.length * ROW_HEIGHT, TALLEST_LIST)}px`;
    this.element.scrollTop = 0;
    this.render();
  }

  /** Pixels of rows to each pixel scrolled. */
  scale() {
    const full = this.items.length * ROW_HEIGHT;
    const view = this.element.clientHeight;
    return full > TALLEST_LIST ? (full - view) / (TALLEST_LIST - view) : 1;
  }

  render() {
    const { scrollTop, clientHeight } = this.element;
    const top = scrollTop * this.scale();
    const first = Math.floor(top / ROW_HEIGHT);
    const shown = this.items.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
    this.rows.style.top = `${scrollTop - (top % ROW_HEIGHT)}px`;
    this.rows.replaceChildren(...shown.map((item, offset) => this.row(item, first + offset)));
    this.element.setAttribute("aria-activedescendant", `${this.element.id}-${this.cursor}`);
  }

  /**
   * @param {Item} item
   * @param {number} index
   */
  row(item, index) {
    const row = make("div.row", ...this.actions.cells(item));
    row.id = `${this.element.id}-${index}`;
    row.setAttribute("role", "option");
    row.setAttribute("aria-selected", String(index === this.cursor));
    row.setAttribute("aria-posinset", String(index + 1));
    row.setAttribute("aria-setsize", String(this.items.length));
    return row;
  }

  /** @param {number} index */
  moveTo(index) {
    this.cursor = index;
    const highest = (index * ROW_HEIGHT) / this.scale();
    const lowest = ((index + 1) * ROW_HEIGHT - this.element.clientHeight) / this.scale();
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, lowest), highest);
    this.render();
  }

  /** @param {Item | undefined} item to put the cursor on, if the list has it */
  select(item) {
    const index = item === undefined ? -1 : this.items.indexOf(item);
    if (index >= 0 && index !== this.cursor) this.moveTo(index);
  }

  /** @param {Event} event */
  indexAt({ target }) {
    const row = target instanceof Element ? target.closest(".row") : null;
    return Number(row?.getAttribute("aria-posinset")) - 1;
  }

  /** @param {Event} event */
  click(event) {
    const index = this.indexAt(event);
    if (!(index >= 0)) return;
    this.moveTo(index);
    this.actions.open(this.items[index]);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1;
    const step = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    }[event.key];
    if (step === undefined || !this.items.length) return;
    event.preventDefault();
    this.moveTo(Math.max(0, Math.min(this.cursor + step, this.items.length - 1)));
    (step ? this.actions.move : this.actions.open)?.(this.items[this.cursor]);
  }
}
