// The searchable, sortable table of functions.

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} style the class in views.css that sizes it
 * @property {(fn: Fn) => Node} cell
 * @property {(fn: Fn) => string | number} key ascending is the order of a first click
 */

/**
 * @param {string} heading
 * @param {(fn: Fn) => ?number} value
 * @param {(value: number) => string} figure
 * @returns {Column}
 */
function numberColumn(heading, value, figure) {
  return {
    heading,
    style: "number",
    key: (fn) => -(value(fn) ?? -1),
    cell: (fn) => {
      const number = value(fn);
      return make("span.number", number === null ? "–" : figure(number));
    },
  };
}

/**
 * @param {Report} report
 * @param {Fn} fn
 */
function placeCell(report, { file, line }) {
  const path = shortPath(report, file);
  const name = path.slice(path.lastIndexOf("/") + 1);
  const cell = make(
    "span.muted.parted",
    make("span", name),
    make("span.whole", line ? `:${line}` : ""),
  );
  cell.title = visible(path);
  return cell;
}

/**
 * @param {Report} report
 * @returns {Column[]}
 */
function tableColumns(report) {
  const weight = (/** @type {number} */ value) => figureWeight(report, value);
  const counts = report.functions.some((fn) => fn.calls !== null);
  return [
    {
      heading: "Status",
      style: "status",
      cell: (fn) => statusBadge(fn.status),
      key: (fn) => -fn.status,
    },
    {
      heading: "Function",
      style: "function",
      cell: functionName,
      key: (fn) => fn.label.toLowerCase(),
    },
    {
      heading: "File",
      style: "place",
      cell: (fn) => placeCell(report, fn),
      key: (fn) => fn.id,
    },
    {
      heading: "Form",
      style: "form",
      cell: (fn) => make("span.muted", fn.form),
      key: (fn) => fn.form,
    },
    numberColumn("Size", (fn) => (fn.form === "inlined-away" ? null : fn.size), figureBytes),
    ...(counts ? [numberColumn("Calls", (fn) => fn.calls, figureCount)] : []),
    ...(report.measure
      ? [
          numberColumn("Self", (fn) => fn.self, weight),
          numberColumn("Total", (fn) => fn.total, weight),
        ]
      : []),
  ];
}

class FunctionTable {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.columns = tableColumns(report);
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    /** @type {Set<number>} empty when every status is shown */
    this.statuses = new Set();
    this.sorted = report.functions;
    this.sortColumn = -1;
    this.reversed = false;
    this.pending = 0;
    /** @type {VirtualList<Fn>} */
    this.list = new VirtualList(byId("function-list"), {
      cells: (fn) => this.columns.map(({ style, cell }) => make(`div.${style}`, cell(fn))),
      open: (fn) => navigate({ fn: fn.id }),
      move: (fn) => byId("detail").hidden || navigate({ fn: fn.id }, "replace"),
    });
    this.headings = this.columns.map(({ heading, style }, column) =>
      button(`.${style}`, () => this.sortBy(column), heading),
    );
    this.chips = STATUSES.map((_, status) => button(".chip", () => this.toggle(status)));
    byId("headings").append(...this.headings);
    byId("status-filter").append(...this.chips);
    this.listen();
    this.sortBy(this.columns.findIndex(({ heading }) => heading === "Size"));
  }

  listen() {
    // Keys typed while a search of a long list runs are answered by one more, not one each.
    this.search.addEventListener("input", () => {
      clearTimeout(this.pending);
      this.pending = setTimeout(() => this.filter());
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      this.list.element.focus();
      this.list.press(event);
    });
  }

  /** @param {number} column */
  sortBy(column) {
    this.reversed = column === this.sortColumn && !this.reversed;
    this.sortColumn = column;
    const { functions } = this.report;
    const keys = functions.map(this.columns[column].key);
    const sign = this.reversed ? -1 : 1;
    this.sorted = [...functions].sort(({ id: one }, { id: other }) =>
      keys[one] === keys[other] ? 0 : keys[one] < keys[other] ? -sign : sign,
    );
    this.headings.forEach((heading, each) => {
      const descends = heading.classList.contains("number") !== this.reversed;
      heading.setAttribute("aria-pressed", String(each === column));
      heading.dataset.arrow = each !== column ? "" : descends ? " ↓" : " ↑";
    });
    this.filter();
  }

  /** @param {number} status */
  toggle(status) {
    if (!this.statuses.delete(status)) this.statuses.add(status);
    this.filter();
  }

  /**
   * @param {string} search
   * @param {number[]} statuses
   */
  narrowTo(search, statuses) {
    this.search.value = search;
    this.statuses = new Set(statuses);
    this.filter();
  }

  /** The functions that have each word of the search in their name or their path. */
  matches() {
    let found = this.sorted;
    for (const term of searchTerms(this.search.value)) {
      const inPath = this.report.files.map(
        (_, file) => file && term.test(shortPath(this.report, file)),
      );
      found = found.filter((fn) => inPath[fn.file] || term.test(fn.label) || term.test(fn.name));
    }
    return found;
  }

  filter() {
    const found = this.matches();
    const counts = new Tally(found).functions;
    this.chips.forEach((chip, status) => {
      chip.replaceChildren(statusBadge(status), make("span.muted", figureCount(counts[status])));
      chip.setAttribute("aria-pressed", String(this.statuses.has(status)));
    });
    const shown = this.statuses.size ? found.filter((fn) => this.statuses.has(fn.status)) : found;
    this.list.show(shown);
    const total = counted(this.sorted.length, "function");
    byId("shown").textContent =
      shown.length === this.sorted.length ? total : `${figureCount(shown.length)} of ${total}`;
  }
}
