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
function factList(report, fn, { symbol, xrayId, copies, evidence }) {
  const place = shortPath(report, fn.file) + (fn.line ? `:${fn.line}` : "");
  const showSource = () => navigate({ view: "source", file: fn.file });
  /** @type {[string, Node | string | false][]} */
  const facts = [
    ["Declared", fn.file > 0 && button(".link", showSource, place)],
    ["Evidence", evidence.join(", ")],
    ["Form", fn.form],
    ["Size", fn.size > 0 && figureBytes(fn.size)],
    ["Inlined copies", copies === null ? "unknown" : figureCount(copies)],
    ["XRay id", xrayId > 0 && String(xrayId)],
    ["Calls", fn.calls !== null && figureCount(fn.calls)],
    ["Self", fn.self !== null && figureWeight(report, fn.self)],
    ["Total", fn.total !== null && figureWeight(report, fn.total)],
    ["Full name", fn.name !== fn.label && make("code", fn.name)],
    ["Symbol", symbol !== fn.name && make("code", symbol)],
  ];
  return make(
    "dl",
    ...facts.flatMap(([term, value]) => (value ? [make("dt", term), make("dd", value)] : [])),
  );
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
  return [
    make("h3", `${counted(all.length, "function")} on this line`),
    make("p.muted", describeShares(new Tally(all).functions)),
    ...listed.map((each) => {
      const open = () => navigate({ fn: each.id });
      const row = button(".instance", open, statusBadge(each.status), make("span.name", each.name));
      row.title = visible(each.name.slice(0, 1000));
      row.setAttribute("aria-current", String(each === fn));
      return row;
    }),
    all.length > listed.length
      ? make("p.muted", `And ${figureCount(all.length - listed.length)} more.`)
      : "",
  ];
}

class DetailPanel {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.element = byId("detail");
    /** @type {Fn | undefined} */
    this.fn = undefined;
    /** @type {?Element} where the keyboard was before it came here */
    this.opener = null;
  }

  /** @param {Fn | undefined} fn */
  async show(fn) {
    if (fn === this.fn) return;
    this.fn = fn;
    const hadFocus = this.element.contains(document.activeElement);
    if (!hadFocus) this.opener = document.activeElement;
    if (!fn) {
      this.element.hidden = true;
      if (hadFocus && this.opener instanceof HTMLElement) this.opener.focus();
      return;
    }
    this.element.hidden = false;
    const detail = await readDetail(this.report, fn);
    if (fn !== this.fn) return;
    this.element.replaceChildren(
      make(
        "div.toolbar",
        statusBadge(fn.status),
        button(".aside", () => navigate({ fn: null }), "Close"),
      ),
      make("h2", ...breakable(fn.label)),
      make("p.muted", STATUSES[fn.status].meaning),
      make("h3", "Why"),
      make("ul.reasons", ...detail.reasons.map((reason) => make("li", ...prose(reason)))),
      make("h3", "Facts"),
      factList(this.report, fn, detail),
      ...instanceList(this.report, fn),
    );
    this.element.scrollTop = 0;
    if (hadFocus) this.element.focus();
  }
}
