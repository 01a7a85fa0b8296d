// The searchable, sortable table of functions.

/**
 * @typedef {object} Column
 * @property {string} heading in lower case, it names the column in the address
 * @property {string} [unit] what its figures count, if they do not say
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
  const name = make("span.scope", make("bdi", report.names[file] || shortPath(report, file)));
  const cell = make("span.muted.parted", name, make("span.whole", line ? `:${line}` : ""));
  cell.title = visible(shortPath(report, file));
  return cell;
}

/** @type {Column} A first click puts those with the most unseen lines on top. */
const LINES_COLUMN = {
  heading: "Lines",
  style: "number",
  key: ({ lines }) => (lines.length ? lines[RAN] - sum(lines) : 1),
  cell: ({ lines }) =>
    make("span.number", lines.length ? [lines[RAN], sum(lines)].map(figureCount).join("/") : "–"),
};

/**
 * @param {Report} report
 * @returns {Column[]}
 */
function tableColumns(report) {
  const weight = (/** @type {number} */ value) => figureWeight(report, value);
  const counts = report.functions.some((fn) => fn.calls !== null);
  const unit = report.measure?.isTime ? "" : report.measure?.name;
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
    ...(report.linesMeasured ? [LINES_COLUMN] : []),
    numberColumn("Size", (fn) => (fn.form.startsWith("body") ? fn.size : null), figureBytes),
    ...(counts ? [numberColumn("Calls", (fn) => fn.calls, figureCount)] : []),
    ...(report.measure
      ? [
          { ...numberColumn("Self", (fn) => fn.self, weight), unit },
          { ...numberColumn("Total", (fn) => fn.total, weight), unit },
        ]
      : []),
  ];
}

class FunctionTable {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.columns = tableColumns(report);
    this.names = this.columns.map(({ heading }) => heading.toLowerCase());
    this.sort = "";
    this.sorted = report.functions;
    /** @type {string[]} empty when every status is shown */
    this.statuses = [];
    /** @type {VirtualList<Fn>} */
    this.list = new VirtualList(byId("function-list"), {
      cells: (fn) => this.columns.map(({ style, cell }) => make(`div.${style}`, cell(fn))),
      open: (fn) => navigate(placeOfFunction(report, fn)),
      move: (fn) => currentPlace().fn && navigate(placeOfFunction(report, fn), "replace"),
    });
    this.search = new SearchField("search", "search", this.list);
    this.headings = this.columns.map(({ heading, style, unit }, column) => {
      const name = this.names[column];
      const press = () => navigate({ sort: this.sort === name ? `-${name}` : name });
      return button(`.${style}`, press, unit ? make("small", unit) : "", heading);
    });
    this.chips = STATUSES.map(({ name }) => button(".chip", () => this.toggle(name)));
    byId("headings").append(...this.headings);
    byId("status-filter").append(...this.chips);
  }

  /**
   * @param {Place} place
   * @param {Fn | undefined} fn the open function
   */
  follow(place, fn) {
    const sorts = this.names.flatMap((name) => [name, `-${name}`]);
    const sort = sorts.find((each) => each === place.sort) ?? "size";
    const asked = place.status?.split(",") ?? [];
    const statuses = STATUSES.map(({ name }) => name).filter((name) => asked.includes(name));
    const changed =
      this.search.follow(place) || sort !== this.sort || `${statuses}` !== `${this.statuses}`;
    this.statuses = statuses;
    if (sort !== this.sort) this.sortBy(sort);
    if (changed) this.filter();
    this.list.select(fn);
  }

  /** @param {string} sort */
  sortBy(sort) {
    this.sort = sort;
    const reversed = sort.startsWith("-");
    const column = this.names.indexOf(reversed ? sort.slice(1) : sort);
    const { functions } = this.report;
    const keys = functions.map(this.columns[column].key);
    const sign = reversed ? -1 : 1;
    const order = [...functions.keys()].sort((one, other) =>
      keys[one] === keys[other] ? 0 : keys[one] < keys[other] ? -sign : sign,
    );
    this.sorted = order.map((index) => functions[index]);
    this.headings.forEach((heading, each) => {
      const descends = heading.classList.contains("number") !== reversed;
      heading.setAttribute("aria-pressed", String(each === column));
      heading.dataset.arrow = each !== column ? "" : descends ? " ↓" : " ↑";
    });
  }

  /** @param {string} status */
  toggle(status) {
    const others = this.statuses.filter((each) => each !== status);
    navigate({ status: (this.statuses.includes(status) ? others : [...others, status]).join() });
  }

  filter() {
    const tests = this.search.words().map((word) => functionTest(this.report, word));
    const found = this.sorted.filter((fn) => tests.every((test) => test(fn)));
    const counts = new Tally(found).functions;
    const chosen = STATUSES.map(({ name }) => this.statuses.includes(name));
    this.chips.forEach((chip, status) => {
      chip.replaceChildren(statusBadge(status), make("span.muted", figureCount(counts[status])));
      chip.setAttribute("aria-pressed", String(chosen[status]));
    });
    const shown = this.statuses.length ? found.filter((fn) => chosen[fn.status]) : found;
    this.list.show(shown);
    const total = counted(this.sorted.length, "function");
    byId("shown").textContent =
      shown.length === this.sorted.length ? total : `${figureCount(shown.length)} of ${total}`;
  }
}
