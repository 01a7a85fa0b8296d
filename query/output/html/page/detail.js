// The panel for one function: its facts, and what `sledmap why` says of it.

/** More instances than this are left to the table. */
const MOST_INSTANCES_LISTED = 50;

/**
 * Lets a line break after each scope of a name.
 * @param {string} text
 */
function breakable(text) {
  return text.split(/(?<=::)/).flatMap((part) => [part, make("wbr")]);
}

/** @param {string} sentence with commands between backticks */
function prose(sentence) {
  return sentence
    .split(/`([^`]+)`/)
    .flatMap((part, index) => (index % 2 ? [make("kbd", part)] : breakable(part)));
}

/**
 * @param {Report} report
 * @param {Fn} fn
 * @param {Detail} detail
 */
function factList(report, fn, { symbol, xrayId, copies, evidence, reach }) {
  const place = shortPath(report, fn.file) + (fn.line ? `:${fn.line}` : "");
  const source = { view: "source", ...placeOfFunction(report, fn) };
  const way = reach ? make("span", make("b", reach), `. ${REACHES.get(reach)}`) : "unknown";
  const unit = report.measure?.isTime ? "" : ` ${report.measure?.name}`;
  /** @type {[string, Node | string | false][]} */
  const facts = [
    ["Declared", fn.file > 0 && link(".link", source, place)],
    ["Evidence", evidence.join(", ")],
    [report.onlyChange ? "Changed lines" : "Lines", describeShares(fn.lines)],
    ["Reach", fn.status !== RAN && way],
    ["Form", fn.form],
    ["Size", fn.size > 0 && figureBytes(fn.size)],
    ["Inlined copies", copies === null ? "unknown" : figureCount(copies)],
    ["XRay id", xrayId > 0 && String(xrayId)],
    ["Calls", fn.calls !== null && figureCount(fn.calls)],
    ["Self", fn.self !== null && figureWeight(report, fn.self) + unit],
    ["Total", fn.total !== null && figureWeight(report, fn.total) + unit],
    ["Full name", fn.name !== fn.label && make("code", fn.name)],
    ["Symbol", symbol !== fn.name && make("code", symbol)],
  ];
  return make(
    "dl",
    ...facts.flatMap(([term, value]) => (value ? [make("dt", term), make("dd", value)] : [])),
  );
}

/**
 * How much of their start the names share, in whole words. Instances differ only after that.
 * @param {string[]} names
 */
function commonStart([first, ...others]) {
  let length = 0;
  while (length < first.length && others.every((name) => name[length] === first[length])) length++;
  if (length === first.length) return 0;
  while (length && /\w/.test(first[length - 1])) length--;
  return length;
}

/**
 * The functions declared on the same line: usually the instances of one template.
 * @param {Report} report
 * @param {Fn} fn
 */
function instanceList(report, fn) {
  const all = fn.line ? report.byFile[fn.file].filter(({ line }) => line === fn.line) : [];
  if (all.length < 2) return [];
  const listed = all
    .sort((one, other) => other.status - one.status)
    .slice(0, MOST_INSTANCES_LISTED);
  const alike = commonStart(listed.map(({ signature }) => signature));
  return [
    make("h3", `${counted(all.length, "function")} on this line`),
    make("p.muted", describeShares(new Tally(all).functions)),
    ...listed.map((each) => {
      const open = () => navigate(placeOfFunction(report, each));
      const rest = each.signature.slice(alike, alike + 200);
      const name = make("span.name", alike ? `…${rest}` : rest);
      const row = button(".instance", open, statusBadge(each.status), name);
      row.title = visible(each.name.slice(0, 1000));
      row.setAttribute("aria-current", String(each === fn));
      return row;
    }),
    all.length > listed.length
      ? make("p.muted", `And ${figureCount(all.length - listed.length)} more.`)
      : "",
  ];
}

/**
 * @param {Report} report
 * @param {Fn} fn
 */
async function describeFunction(report, fn) {
  const detail = await readDetail(report, fn);
  // To delete a group, one edits all that refers to it from outside, and nothing within.
  const outside = fn.group?.functions[0] === fn ? fn.group.referrers : null;
  return [
    make("h2", ...breakable(fn.label)),
    make("p.muted", STATUSES[fn.status].meaning),
    make("h3", "Why"),
    make("ul.reasons", ...detail.reasons.map((reason) => make("li", ...prose(reason)))),
    ...groupSection(report, fn),
    ...referrerLists(report, outside ?? detail.referrers, outside?.length ?? detail.referrerCount),
    make("h3", "Facts"),
    factList(report, fn, detail),
    ...instanceList(report, fn),
  ];
}

/** @param {Place} place names a function that the report lacks */
function describeAbsence({ fn, file }) {
  const label = fn?.replace(/(?<!::)~.*/, "") ?? "";
  const search = { view: "functions", search: label, status: null, fn: null };
  return [
    make("h2", ...breakable(label)),
    make(
      "p",
      `This report has no such function${file ? ` in ${file}` : ""}. It may have been renamed, ` +
        "moved or removed since the link was made. ",
      link(".link", search, "Search for its name."),
    ),
  ];
}

class DetailPanel {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.element = byId("detail");
    /** @type {Fn | string} the function, or the key that names none; "" when it is closed */
    this.shown = "";
    /** @type {?Element} where the keyboard was before it came here */
    this.opener = null;
  }

  /**
   * @param {Place} place
   * @param {Fn | undefined} fn the function that it names
   */
  async follow(place, fn) {
    const wanted = fn ?? place.fn ?? "";
    if (wanted === this.shown) return;
    this.shown = wanted;
    const hadFocus = this.element.contains(document.activeElement);
    if (!hadFocus) this.opener = document.activeElement;
    this.element.hidden = !wanted;
    if (!wanted) {
      if (hadFocus && this.opener instanceof HTMLElement) this.opener.focus();
      return;
    }
    const content = fn ? await describeFunction(this.report, fn) : describeAbsence(place);
    if (wanted !== this.shown) return;
    const close = button(".aside", () => navigate({ fn: null }), "Close");
    const toolbar = make("div.toolbar", fn ? statusBadge(fn.status) : "", close);
    this.element.replaceChildren(toolbar, ...content);
    this.element.scrollTop = 0;
    if (hadFocus) this.element.focus();
  }
}
