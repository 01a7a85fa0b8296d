// The text of one file, with the status of each line and of each function that it declares.

/** Around a change, as in a diff. */
const CONTEXT_LINES = 3;

/**
 * @param {[number, number][]} ranges each a first line and a count
 * @param {number} number
 */
function inRanges(ranges, number) {
  return ranges.some(([first, count]) => number >= first && number < first + count);
}

/** @param {Passage} passage */
function plainPassage({ text, count }) {
  const shown = new Text(text.split("\n").map(visibleCode).join("\n"));
  const element = make("div.passage", make("code.plain", shown));
  element.style.setProperty("--lines", String(count));
  return element;
}

/** A passage is plain text, which the browser can search, until it comes near the view. */
class Listing {
  /**
   * @param {Report} report
   * @param {number} file
   * @param {string} text
   * @param {Line[]} lines
   */
  constructor(report, file, text, lines) {
    this.report = report;
    this.element = byId("code");
    this.changes = report.files[file].changes;
    this.declared = byLine(file ? report.byFile[file] : []);
    this.lines = new Map(
      lines.filter(({ line }) => this.counts(line)).map((line) => [line.line, line]),
    );
    /** @type {[number, number][]} */
    const hunks = report.onlyChange
      ? this.changes.map(([first, count]) => [first - CONTEXT_LINES, count + 2 * CONTEXT_LINES])
      : [];
    const passages = passagesOf(text, new Set(hunks.flatMap(([first, n]) => [first, first + n])));
    /** @type {Map<HTMLElement, Passage>} those that are still plain */
    this.plain = new Map(passages.map((passage) => [plainPassage(passage), passage]));
    this.element.replaceChildren();
    for (const [element, { first }] of this.plain) {
      (!hunks.length || inRanges(hunks, first) ? this.element : this.lastFold()).append(element);
    }
    this.labelFolds();
    this.addStrays(sum(passages.map(({ count }) => count)));
    this.element.classList.toggle("differs", report.files[file].differs);
    this.element.scrollTo(0, 0);
    this.observer = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && this.dress(entry.target)),
      { root: this.element, rootMargin: "100%" },
    );
    for (const element of this.plain.keys()) this.observer.observe(element);
  }

  close() {
    this.observer.disconnect();
  }

  /** @param {number} number */
  counts(number) {
    return !this.report.onlyChange || inRanges(this.changes, number);
  }

  /** What lies between the changes is folded away. */
  lastFold() {
    const last = this.element.lastElementChild;
    return last?.tagName === "DETAILS" ? last : this.element.appendChild(make("details"));
  }

  labelFolds() {
    for (const fold of this.element.querySelectorAll("details")) {
      const counts = [...fold.children].map((element) => this.passageOf(element)?.count ?? 0);
      fold.prepend(make("summary", counted(sum(counts), "unchanged line")));
    }
  }

  /** @param {Element} element */
  passageOf(element) {
    return this.plain.get(/** @type {HTMLElement} */ (element));
  }

  /**
   * A function at a line that the text lacks follows it, under its name.
   * @param {number} last the number of the text's last line
   */
  addStrays(last) {
    for (const [number, functions] of this.declared) {
      if (number && number <= last) continue;
      this.element.append(this.line(number, [functionName(functions[0])]));
    }
  }

  /** @param {Element} element */
  dress(element) {
    const passage = this.passageOf(element);
    if (!passage) return;
    this.plain.delete(/** @type {HTMLElement} */ (element));
    this.observer.unobserve(element);
    element.replaceChildren(
      ...highlight(passage).map((content, index) => this.line(passage.first + index, content)),
    );
  }

  /**
   * @param {number} number
   * @param {Node[]} content
   */
  line(number, content) {
    const [functions, line] = [this.declared.get(number), this.lines.get(number)];
    const gutter = gutterOf(this.report, number, functions, line);
    const element = make("div.line", gutter, make("code", ...content));
    if (line) element.classList.add("counted", STATUSES[line.status].name);
    element.classList.toggle("changed", inRanges(this.changes, number));
    return element;
  }

  /** @param {number} number a line to frame and bring into view, or 0 for none */
  reveal(number) {
    this.element.querySelector(".current")?.classList.remove("current");
    for (const [element, { first, count }] of this.plain) {
      if (inRanges([[first, count]], number)) this.dress(element);
    }
    const line = this.element.querySelector(`[data-line="${number}"]`)?.closest(".line");
    if (!line) return;
    line.classList.add("current");
    line.closest("details")?.setAttribute("open", "");
    const { top, bottom } = this.element.getBoundingClientRect();
    const box = line.getBoundingClientRect();
    if (box.top < top || box.bottom > bottom)
      this.element.scrollTop += box.top - top - this.element.clientHeight / 3;
  }

  /**
   * Each function that was not seen to run, and in the others each stretch of such lines.
   * @returns {{line: number, fn?: Fn}[]} in order
   */
  stops() {
    const isUnseen = (/** @type {Fn} */ fn) => fn.status !== RAN && inScope(this.report, fn);
    const numbers = [...new Set([...this.declared.keys(), ...this.lines.keys()])];
    const stops = [];
    let inStretch = false;
    for (const line of numbers.sort((one, other) => one - other)) {
      const functions = this.declared.get(line);
      const fn = functions?.find(isUnseen);
      if (functions) inStretch = functions.every(isUnseen);
      const status = this.lines.get(line)?.status;
      const begins = !inStretch && status !== undefined && status !== RAN;
      if (fn || begins) stops.push({ line, fn });
      if (status !== undefined) inStretch = status !== RAN;
    }
    return stops;
  }
}
