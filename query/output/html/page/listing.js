// The text of one file, with the status of each function beside the line that declares it.

/**
 * One mark for all the functions of a line, such as a template's instances.
 * @param {Report} report
 * @param {Fn[]} functions
 */
function functionMark(report, functions) {
  const tally = new Tally(functions);
  const [shares, status] = [tally.functions, tally.status()];
  const first = functions.find((fn) => fn.status === status) ?? functions[0];
  const mark = button(".mark", () => navigate(placeOfFunction(report, first)), statusBadge(status));
  if (functions.length > 1)
    mark.append(make("span.muted", `${shares[status]}/${functions.length}`));
  mark.title = `${visible(first.label)}: ${describeShares(shares)}`;
  return { mark, status };
}

/** A passage is plain text, which the browser can search, until it comes near the view. */
class Listing {
  /**
   * @param {Report} report
   * @param {number} file
   * @param {string} text
   */
  constructor(report, file, text) {
    this.report = report;
    this.element = byId("code");
    this.declared = byLine(file ? report.byFile[file] : []);
    const passages = passagesOf(text);
    /** @type {Map<Element, Passage>} those that are still plain */
    this.plain = new Map(passages.map((passage) => [plainPassage(passage), passage]));
    this.observer = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && this.dress(entry.target)),
      { root: this.element, rootMargin: "100%" },
    );
    this.element.replaceChildren(...this.plain.keys());
    for (const element of this.plain.keys()) this.observer.observe(element);
    this.addStrays(sum(passages.map(({ count }) => count)));
    this.element.scrollTo(0, 0);
  }

  close() {
    this.observer.disconnect();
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
    const passage = this.plain.get(element);
    if (!passage) return;
    this.plain.delete(element);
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
    const gutter = make("span.gutter");
    const line = make("div.line", gutter, make("code", ...content));
    gutter.dataset.line = number ? String(number) : "";
    const functions = this.declared.get(number);
    if (functions) {
      const { mark, status } = functionMark(this.report, functions);
      gutter.append(mark);
      line.classList.add("declares", STATUSES[status].name);
    }
    return line;
  }

  /** @param {number} number a line to frame and bring into view, or 0 for none */
  reveal(number) {
    this.element.querySelector(".current")?.classList.remove("current");
    for (const [element, { first, count }] of this.plain) {
      if (number >= first && number < first + count) this.dress(element);
    }
    const line = this.element.querySelector(`[data-line="${number}"]`)?.parentElement;
    if (!line) return;
    line.classList.add("current");
    const { top, bottom } = this.element.getBoundingClientRect();
    const box = line.getBoundingClientRect();
    if (box.top < top || box.bottom > bottom)
      this.element.scrollTop += box.top - top - this.element.clientHeight / 3;
  }

  /** @returns {{line: number, fn?: Fn}[]} in order, where code that was not seen to run begins */
  stops() {
    return [...this.declared]
      .map(([line, functions]) => ({ line, fn: functions.find((fn) => fn.status !== RAN) }))
      .filter(({ fn }) => fn)
      .sort((one, other) => one.line - other.line);
  }
}

/** @param {Passage} passage */
function plainPassage({ text, count }) {
  const shown = new Text(text.split("\n").map(visibleCode).join("\n"));
  const element = make("div.passage", make("code.plain", shown));
  element.style.setProperty("--lines", String(count));
  return element;
}
