// The overview's totals, and the runs and binaries behind them.

/** A report can rest on thousands of runs; `sledmap runs` lists them all. */
const MOST_RUNS_LISTED = 200;

/**
 * @param {Tally} tally
 * @param {number} status
 * @param {boolean} withLines
 */
function statusCard(tally, status, withLines) {
  const { name, meaning } = STATUSES[status];
  const count = tally.functions[status];
  const size = withLines
    ? counted(tally.lines[status], "line")
    : `${figureBytes(tally.bytes[status])} of code`;
  return link(
    `.status-card.${name}`,
    { view: "functions", status: name, search: null },
    make(`span.fill.${name}`),
    statusBadge(status),
    make("span", make("strong", figureCount(count)), count === 1 ? " function" : " functions"),
    make("span.muted", size),
    make("span.meaning", meaning),
  );
}

/** @param {Report} report */
function describeLeftOut({ hidden, ignored, narrowed, unbuilt }) {
  return [
    unbuilt.length ? `Changed, but in no selected binary: ${unbuilt.join(", ")}.` : "",
    narrowed ? "Filters narrowed this report." : "",
    hidden
      ? `Left out: ${counted(hidden, "function")} of the toolchain, dependencies and tests ` +
        "(--all shows them)."
      : "",
    ignored ? `The ignore file took out ${counted(ignored, "function")}.` : "",
  ]
    .join(" ")
    .trim();
}

/**
 * @param {string} id of the percentage
 * @param {Shares} shares
 * @param {string} noun
 * @param {string} more
 */
function headline(id, shares, noun, more = "") {
  const total = sum(shares);
  const percent = make("strong", total ? figurePercent(shares) : `No ${noun}s`);
  percent.id = id;
  const text = total
    ? ` of ${noun}s ran: ${figureCount(shares[RAN])} of ${figureCount(total)}${more}`
    : " with code are left after the filters";
  return make("div.headline", make("p", percent, text), statusBar(shares));
}

/** @param {Report} report */
function showTotals(report) {
  const { functions, files, linesMeasured, onlyChange } = report;
  const tally = new Tally(
    functions,
    files.map(({ lines }) => lines),
  );
  const changed = onlyChange ? "changed " : "";
  const size = figureBytes(sum(tally.bytes));
  const bytes = `, holding ${figurePercent(tally.bytes)} of ${size} of code`;
  byId("headlines").append(
    linesMeasured ? headline("line-percent", tally.lines, `${changed}line`) : "",
    headline("percent", tally.functions, `${changed}function`, linesMeasured ? "" : bytes),
  );
  byId("status-cards").append(
    ...STATUSES.map((_, status) => statusCard(tally, status, linesMeasured)),
  );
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
