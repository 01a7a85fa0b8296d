// Functions that never ran, in groups that go together, and what refers to each function.

/** What each value of `reach` means. */
const REACHES = new Map([
  ["called", "Direct calls lead to it from an entry point, or from code that ran."],
  ["pointer", "Reachable code or data holds its address."],
  ["exported", "Only the dynamic symbol table leads to it."],
  ["unreachable", "Nothing in the selected binaries leads to it."],
]);

/** How each kind of referrer refers to a function. */
const REFERENCES = new Map([
  ["call", "Called by"],
  ["inlined", "Inlined into"],
  ["address", "Address taken by"],
  ["table", "Held in"],
  ["source", "Named in the source by"],
  ["export", "Exported to other binaries"],
  ["loader", "Called by the loader"],
  ["unknown", "Perhaps used by"],
]);

/** @param {Referrer} referrer */
function referrerName({ kind, source }) {
  if (typeof source !== "string") return source.label;
  return source || (kind === "unknown" ? "code that the index cannot name" : "");
}

/**
 * @param {Report} report
 * @param {Fn} fn
 */
function functionLink(report, fn) {
  const element = link(".link", placeOfFunction(report, fn), ...breakable(fn.label));
  element.title = `${STATUSES[fn.status].name}: ${visible(fn.name.slice(0, 1000))}`;
  return make("span.linked", statusSign(fn.status), element);
}

/**
 * A template's instances refer to a function from one place, which is listed once.
 * @param {Referrer[]} referrers
 */
function byPlace(referrers) {
  /** @type {Map<string, Referrer[]>} */
  const places = new Map();
  for (const referrer of referrers) {
    const key = `${referrer.file}:${referrer.line}:${referrerName(referrer)}`;
    if (!places.get(key)?.push(referrer)) places.set(key, [referrer]);
  }
  return [...places.values()];
}

/**
 * @param {Report} report
 * @param {Referrer[]} alike of one name and place; one that ran stands for them, if any did
 */
function referrerItem(report, alike) {
  const referrer = alike.find(({ source }) => typeof source !== "string" && source.status === RAN);
  const { source, file, line } = referrer ?? alike[0];
  const name = typeof source === "string" ? referrerName(alike[0]) : functionLink(report, source);
  const text = `${typeof file === "string" ? file : report.names[file]}:${line}`;
  if (!file || !line) return make("li", name);
  if (typeof file === "string") return make("li", name, make("span.muted", text));
  const place = { view: "source", ...placeInFile(report, file, line) };
  return make("li", name, link(".link.site", place, text));
}

/**
 * A heading and a list for each kind.
 * @param {Report} report
 * @param {Referrer[]} referrers
 * @param {number} count of all, listed or not
 */
function referrerLists(report, referrers, count) {
  const lists = [...REFERENCES].flatMap(([kind, heading]) => {
    const some = referrers.filter((referrer) => referrer.kind === kind);
    const items = byPlace(some.filter(referrerName)).map((alike) => referrerItem(report, alike));
    return some.length ? [make("h3", heading), make(`ul.links.by-${kind}`, ...items)] : [];
  });
  const rest = count - referrers.length;
  return [...lists, rest ? make("p.muted", `And ${counted(rest, "more place")}.`) : ""];
}

/**
 * What goes with a function if it is deleted, or what it goes with.
 * @param {Report} report
 * @param {Fn} fn
 */
function groupSection(report, fn) {
  const { group } = fn;
  if (!group) return [];
  const [root, ...others] = group.functions;
  if (fn !== root) {
    return [
      make("h3", "Goes with"),
      make("p.muted", "Every way to it leads through this function, which never ran either."),
      make("ul.links.root", make("li", functionLink(report, root))),
    ];
  }
  if (!others.length && !group.data.length) return [];
  const amount = `${figureBytes(group.size)} and ${counted(group.lines, "line")}`;
  return [
    make("h3", "Takes with it"),
    make("p.muted", `Nothing else leads to these. With them it comes to ${amount}.`),
    make(
      "ul.links.members",
      ...others.map((each) => make("li", functionLink(report, each))),
      ...group.data.map((name) => make("li", make("code", name), make("span.muted", "data"))),
    ),
  ];
}

/** @param {Group} group */
function describeUse({ referrers: [first, ...others] }) {
  if (!first) return "nothing";
  const name = referrerName(first) || `(${first.kind})`;
  const short = first.kind === "table" ? name : ownPart(name);
  return others.length ? `${short} and ${figureCount(others.length)} more` : short;
}

class GroupTable {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.groups = report.groups;
    /** @type {VirtualList<Group>} */
    this.list = new VirtualList(byId("group-list"), {
      cells: (group) => this.cells(group),
      open: ({ functions: [root] }) => navigate(placeOfFunction(report, root)),
      move: ({ functions: [root] }) =>
        currentPlace().fn && navigate(placeOfFunction(report, root), "replace"),
    });
    this.search = new SearchField("group-search", "groups", this.list);
    this.reach = "";
    const met = new Set(this.groups.map(({ reach }) => reach));
    this.reaches = [...REACHES.keys()].filter((reach) => met.has(reach));
    this.chips = this.reaches.map((reach) => {
      const chip = button(".chip", () => navigate({ reach: this.reach === reach ? null : reach }));
      chip.title = REACHES.get(reach) ?? "";
      return chip;
    });
    byId("reach-filter").append(...this.chips);
  }

  /** @param {Group} group */
  cells(group) {
    const [root] = group.functions;
    return [
      make("div.function", functionName(root)),
      make("div.place", placeCell(this.report, root)),
      make("div.form.muted", group.reach ?? "unknown"),
      make("div.place.users.muted", describeUse(group)),
      make("div.number", figureCount(group.functions.length)),
      make("div.number", group.lines ? figureCount(group.lines) : "–"),
      make("div.number", figureBytes(group.size)),
    ];
  }

  /**
   * @param {Place} place
   * @param {Fn | undefined} fn the open function
   */
  follow(place, fn) {
    const reach = this.reaches.find((each) => each === place.reach) ?? "";
    const changed = this.search.follow(place) || reach !== this.reach;
    this.reach = reach;
    if (changed) this.filter();
    this.list.select(fn?.group);
  }

  filter() {
    const tests = this.search.words().map((word) => functionTest(this.report, word));
    const found = this.groups.filter(({ functions }) =>
      functions.some((fn) => tests.every((test) => test(fn))),
    );
    this.reaches.forEach((reach, index) => {
      const count = found.filter((group) => group.reach === reach).length;
      this.chips[index].replaceChildren(reach, make("span.muted", figureCount(count)));
      this.chips[index].setAttribute("aria-pressed", String(reach === this.reach));
    });
    const shown = found.filter(({ reach }) => !this.reach || reach === this.reach);
    this.list.show(shown);
    const functions = counted(sum(shown.map((group) => group.functions.length)), "function");
    byId("groups-shown").textContent = `${functions} in ${counted(shown.length, "group")}`;
  }
}
