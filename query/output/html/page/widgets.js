// What the views are made of. Text from the report only ever becomes text nodes.

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the part "${id}" is missing`);
  return found;
}

/**
 * @param {string} tag with any classes after dots: "span.muted"
 * @param {...(Node | string)} children
 */
function make(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return element;
}

/**
 * @param {string} classes such as ".link"
 * @param {() => void} press
 * @param {...(Node | string)} children
 */
function button(classes, press, ...children) {
  const element = make(`button${classes}`, ...children);
  element.addEventListener("click", press);
  return element;
}

/**
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
function plainTable(headings, rows) {
  return make(
    "table",
    make("thead", make("tr", ...headings.map((heading) => make("th", heading)))),
    make("tbody", ...rows.map((row) => make("tr", ...row.map((cell) => make("td", cell))))),
  );
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");

/** @param {number} count */
function figureCount(count) {
  return COUNT_FORMAT.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${figureCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function figureScaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} bytes */
function figureBytes(bytes) {
  return figureScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
}

/**
 * Time, or a count of the event that the profile sampled.
 * @param {Report} report
 * @param {number} weight
 */
function figureWeight(report, weight) {
  return report.measure?.isTime
    ? figureScaled(weight, 1000, ["ns", "µs", "ms", "s"])
    : figureCount(weight);
}

/**
 * The part that ran. Rounding never turns "nearly all" into "all".
 * @param {number[]} shares
 */
function figurePercent(shares) {
  const percent = (100 * shares[RAN]) / sum(shares);
  if (Number.isNaN(percent)) return "–";
  return percent < 100 ? `${Math.min(percent, 99.9).toFixed(1)}%` : "100%";
}

/** @param {number} status */
function statusSign(status) {
  const sign = make(`span.sign.${STATUSES[status].name}`, STATUSES[status].sign);
  sign.setAttribute("aria-hidden", "true");
  return sign;
}

/** @param {number} status */
function statusBadge(status) {
  return make(`span.badge.${STATUSES[status].name}`, statusSign(status), STATUSES[status].name);
}

/**
 * "3 ran, 1 never-ran"
 * @param {number[]} shares
 */
function describeShares(shares) {
  return STATUSES.flatMap(({ name }, status) =>
    shares[status] ? [`${figureCount(shares[status])} ${name}`] : [],
  ).join(", ");
}

/** @param {number[]} shares */
function statusBar(shares) {
  const bar = make("span.bar");
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", describeShares(shares));
  shares.forEach((share, status) => {
    if (!share) return;
    const part = bar.appendChild(make(`span.fill.${STATUSES[status].name}`));
    part.style.flexGrow = String(share);
  });
  return bar;
}

/**
 * A label without its scope. A closure's own name says nothing, so it keeps its function's.
 * @param {string} label
 */
function ownPart(label) {
  const parts = label.split("::");
  return parts.slice(/^(operator\(\)|\{)/.test(parts[parts.length - 1]) ? -2 : -1).join("::");
}

/**
 * @param {string} scope is cut at its start
 * @param {string} own
 * @param {string} rest
 */
function partedName(scope, own, rest = "") {
  const parts = [make("span.scope", make("bdi", scope)), make("b", own), make("span.rest", rest)];
  return make("span.name.parted", ...parts);
}

/**
 * A name that is quick to scan: the function's own part stands out from its scope, and a template's
 * arguments, often hundreds of characters, come last.
 * @param {{name: string, label: string}} fn
 */
function functionName({ name, label }) {
  const own = ownPart(label);
  const rest = name.startsWith(label)
    ? name.slice(label.length)
    : `\u2003${name.slice(Math.max(name.indexOf("<"), 0))}`;
  const element = partedName(label.slice(0, label.length - own.length), own, rest.slice(0, 400));
  element.title = visible(name.slice(0, 1000));
  return element;
}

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

/**
 * A pattern for each word of a search, which matches it as it is, in any case.
 * @param {string} search
 * @returns {RegExp[]}
 */
function searchTerms(search) {
  const words = search.split(/\s+/).filter(Boolean);
  return words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
}
