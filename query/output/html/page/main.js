// Starts the report, and keeps what is shown in the address, so that Back and links work.

const VIEWS = ["overview", "functions", "source", "flame"];

function currentPlace() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * @param {{view?: string, fn?: ?number, file?: number}} changes null removes one
 * @param {"push" | "replace"} step
 */
function navigate(changes, step = "push") {
  const place = currentPlace();
  place.delete("status");
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) place.delete(key);
    else place.set(key, String(value));
  }
  if (step === "replace") location.replace(`#${place}`);
  else location.hash = String(place);
}

/** Each view is built when it is first shown. */
class Views {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.offered = VIEWS.filter(
      (view) =>
        (view !== "flame" || report.measure) && (view !== "source" || report.files.length > 1),
    );
    this.view = "";
    this.detail = new DetailPanel(report);
    /** @type {?Treemap} */
    this.treemap = null;
    /** @type {?FunctionTable} */
    this.table = null;
    /** @type {?SourceView} */
    this.source = null;
  }

  /** @param {string} view */
  switchTo(view) {
    if (view === this.view) return;
    this.view = view;
    for (const each of VIEWS) {
      const tab = /** @type {HTMLElement} */ (document.querySelector(`[data-view=${each}]`));
      tab.hidden = !this.offered.includes(each);
      tab.setAttribute("aria-current", each === view ? "page" : "false");
      byId(each).hidden = each !== view;
    }
    if (view === "overview") this.treemap ??= new Treemap(this.report);
    if (view === "functions") this.table ??= new FunctionTable(this.report);
    if (view === "source") this.source ??= new SourceView(this.report);
    const first = { functions: "#function-list", source: "#code", flame: "#flame svg" }[view];
    if (first) /** @type {HTMLElement} */ (document.querySelector(first)).focus();
  }

  follow() {
    const place = currentPlace();
    const view = place.get("view") ?? "";
    this.switchTo(this.offered.includes(view) ? view : "overview");
    const fn = this.report.functions[Number(place.get("fn") ?? -1)];
    this.detail.show(fn);

    const status = STATUSES.findIndex(({ name }) => name === place.get("status"));
    if (status >= 0) this.table?.narrowTo("", [status]);
    if (this.view === "source" && this.source) {
      const asked = Number(place.get("file"));
      const file = asked && this.report.files[asked] ? asked : fn?.file || this.source.file;
      this.source.show(Math.max(file, 1), fn);
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (keysDialog().open) return;
    if (key === "Escape" && this.detail.fn) navigate({ fn: null });
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return;
    const view = VIEWS[Number(key) - 1];
    if (this.offered.includes(view)) {
      navigate({ view });
    } else if (key === "/") {
      event.preventDefault();
      this.switchTo("functions");
      navigate({ view: "functions" });
      this.table?.search.select();
    } else if ((key === "n" || key === "p") && this.view === "source") {
      this.source?.step(key === "n" ? 1 : -1);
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
  const report = await readReport();
  showSummary(report);
  byId("loading").hidden = true;
  byId("workspace").hidden = false;
  const views = new Views(report);
  addEventListener("hashchange", () => views.follow());
  addEventListener("keydown", (event) => views.press(event));
  views.follow();
}

start().catch((error) => {
  byId("loading").hidden = false;
  byId("loading").textContent =
    `This report cannot be read: ${error.message}. It may be cut short, or the browser too old.`;
});
