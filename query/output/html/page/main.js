// Starts the report, and shows what the address asks for.

/**
 * @typedef {{follow: (place: Place, fn: Fn | undefined) => unknown}} View
 * @typedef {object} Tab
 * @property {string} name the id of its section
 * @property {string} title
 * @property {string} [focus] a selector of what takes the keyboard
 * @property {new (report: Report) => View} [View] built when it is first shown
 */

/**
 * @param {Report} report
 * @returns {Tab[]}
 */
function tabsOf({ files, measure, groups }) {
  const hasGroups = groups.length > 0;
  /** @type {(Tab | false)[]} */
  const tabs = [
    { name: "overview", title: "Overview", View: Treemap },
    { name: "functions", title: "Functions", focus: "#function-list", View: FunctionTable },
    files.length > 1 && { name: "source", title: "Source", focus: "#code", View: SourceView },
    measure !== null && { name: "flame", title: "Flame graph", focus: "#flame svg" },
    hasGroups && { name: "groups", title: "Groups", focus: "#group-list", View: GroupTable },
  ];
  return tabs.flatMap((tab) => tab || []);
}

class Page {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.tabs = tabsOf(report);
    this.links = this.tabs.map(({ name, title }, index) => {
      const element = link("", { view: name }, title);
      element.setAttribute("aria-keyshortcuts", String(index + 1));
      return element;
    });
    byId("tabs").append(...this.links);
    const scope = /** @type {HTMLInputElement} */ (byId("only-change"));
    scope.checked = report.onlyChange;
    scope.addEventListener("change", () => navigate({ scope: scope.checked ? null : "all" }));
    byId("scope").hidden = !report.hasChange;
    /** @type {Map<string, View>} */
    this.views = new Map();
    /** @type {?Tab} */
    this.tab = null;
    this.address = "";
    this.detail = new DetailPanel(report);
  }

  /** @param {Tab} tab */
  switchTo(tab) {
    if (tab === this.tab) return;
    this.tab = tab;
    this.tabs.forEach((each, index) => {
      this.links[index].setAttribute("aria-current", each === tab ? "page" : "false");
      byId(each.name).hidden = each !== tab;
    });
    if (tab.View && !this.views.has(tab.name)) this.views.set(tab.name, new tab.View(this.report));
    if (tab.focus) /** @type {HTMLElement} */ (document.querySelector(tab.focus)).focus();
  }

  follow() {
    this.address = location.hash;
    const place = currentPlace();
    const { hasChange, onlyChange } = this.report;
    // Every view is built for one scope.
    if (hasChange && onlyChange === (place.scope === "all")) location.reload();
    const tab = this.tabs.find(({ name }) => name === place.view) ?? this.tabs[0];
    const fn = functionAt(this.report, place);
    this.switchTo(tab);
    this.detail.follow(place, fn);
    this.views.get(tab.name)?.follow(place, fn);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (keysDialog().open) return;
    if (key === "Escape" && currentPlace().fn) navigate({ fn: null });
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return;
    const tab = this.tabs[Number(key) - 1];
    const view = this.views.get(this.tab?.name ?? "");
    if (tab) {
      navigate({ view: tab.name });
    } else if (key === "/") {
      event.preventDefault();
      const inGroups = view instanceof GroupTable;
      if (!inGroups) navigate({ view: "functions" });
      /** @type {HTMLInputElement} */ (byId(inGroups ? "group-search" : "search")).select();
    } else if ((key === "n" || key === "p") && view instanceof SourceView) {
      view.step(key === "n" ? 1 : -1);
    } else if (key === "t") {
      toggleTheme();
    } else if (key === "?") {
      keysDialog().showModal();
    }
  }
}

function keysDialog() {
  return /** @type {HTMLDialogElement} */ (byId("keys"));
}

async function start() {
  followSystemTheme();
  byId("theme").addEventListener("click", toggleTheme);
  byId("show-keys").addEventListener("click", () => keysDialog().showModal());
  byId("loading").textContent = "Reading the report…";
  const report = await readReport(currentPlace().scope === "all");
  showSummary(report);
  showTrust(report);
  byId("loading").hidden = true;
  byId("workspace").hidden = false;
  const page = new Page(report);
  addEventListener("hashchange", () => location.hash !== page.address && page.follow());
  addEventListener("placechange", () => page.follow());
  addEventListener("keydown", (event) => page.press(event));
  page.follow();
}

start().catch((error) => {
  console.error(error);
  byId("loading").hidden = false;
  byId("loading").textContent =
    `This report cannot be read: ${error.message}. It may be cut short, or the browser too old.`;
});
