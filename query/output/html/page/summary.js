// The overview's totals, and the runs and binaries behind them.

/** A report can rest on thousands of runs; `sledmap runs` lists them all. */
const MOST_RUNS_LISTED = 200;

/**
 * @param {Tally} tally
 * @param {number} status
 */
function statusCard(tally, status) {
  const { name, meaning } = STATUSES[status];
  return link(
    `.status-card.${name}`,
    { view: "functions", status: name, search: null },
    make(`span.fill.${name}`),
    statusBadge(status),
    make("strong", figureCount(tally.functions[status])),
    make("span.muted", `${figureBytes(tally.bytes[status])} of code`),
    make("span.meaning", meaning),
  );
}

/** @param {Report} report */
function describeLeftOut({ hidden, ignored, narrowed }) {
  return [
    narrowed ? "Filters narrowed this report." : "",
    hidden ? `Left out: ${counted(hidden, "toolchain function")} (--all shows them).` : "",
    ignored ? `The ignore file took out ${counted(ignored, "function")}.` : "",
  ]
    .join(" ")
    .trim();
}

/** @param {Report} report */
function showTotals(report) {
  const tally = new Tally(report.functions);
  const total = report.functions.length;
  byId("percent").textContent = total ? figurePercent(tally.functions) : "No functions";
  byId("headline").textContent = total
    ? `ran: ${figureCount(tally.functions[RAN])} of ${counted(total, "function")}, holding ` +
      `${figurePercent(tally.bytes)} of ${figureBytes(sum(tally.bytes))} of code`
    : "are left after the filters";
  byId("total-bar").append(statusBar(tally.functions));
  byId("status-cards").append(...STATUSES.map((_, status) => statusCard(tally, status)));
  byId("left-out").textContent = describeLeftOut(report);
}

/** @param {Report} report */
function showSources({ runs, binaries, version }) {
  const runRows = runs
    .slice(0, MOST_RUNS_LISTED)
    .map((run) => [
      make("code", run.id.slice(0, 12)),
      run.kind,
      run.source,
      run.tags.join(", "),
      counted(run.records, run.sampled ? "sample" : "record"),
      run.complete ? "yes" : "no",
      run.caveats.map(({ code }) => code).join(", "),
    ]);
  const unlisted = runs.length - runRows.length;
  byId("runs").append(
    runs.length
      ? plainTable(["Id", "Kind", "Source", "Tags", "Read", "Complete", "Caveats"], runRows)
      : "None.",
    unlisted ? make("p.muted", `And ${figureCount(unlisted)} more.`) : "",
  );
  const binaryRows = binaries.map((binary) => [
    make("code", binary.sha256.slice(0, 12)),
    binary.name,
    binary.path,
    binary.tags.join(", "),
    binary.arch,
    binary.debugInfo,
    figureCount(binary.runs),
  ]);
  const headings = ["SHA-256", "Name", "Path", "Tags", "Architecture", "Debug info", "Runs"];
  byId("binaries").append(plainTable(headings, binaryRows));
  byId("colophon").textContent = `Written by sledmap ${version}.`;
}

/** @param {Report} report */
function showSummary(report) {
  showTotals(report);
  showSources(report);
}
