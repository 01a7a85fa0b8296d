// The overview's totals, and what the runs behind them could and could not see.

/** A report can rest on thousands of runs; `sledmap runs` lists them all. */
const MOST_RUNS_LISTED = 200;

/**
 * @param {Tally} tally
 * @param {number} status
 */
function statusCard(tally, status) {
  const { name, meaning } = STATUSES[status];
  const card = make(
    `a.status-card.${name}`,
    make(`span.fill.${name}`),
    statusBadge(status),
    make("strong", figureCount(tally.functions[status])),
    make("span.muted", `${figureBytes(tally.bytes[status])} of code`),
    make("span.meaning", meaning),
  );
  card.setAttribute("href", `#view=functions&status=${name}`);
  return card;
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

/**
 * @param {"good" | "warning" | "info"} tone
 * @param {string} heading
 * @param {string} text
 */
function finding(tone, heading, text) {
  const sign = make("span.sign", { good: "✓", warning: "!", info: "i" }[tone]);
  sign.setAttribute("aria-hidden", "true");
  return make(`div.finding.${tone}`, sign, make("p", make("b", heading), " ", text));
}

/** What each kind of run can see, by the start of its name. */
const SIGHT = {
  probe: "Probes watch bodies and inlined copies, with or without sleds.",
  sleds: "Such a run watches the entry of each function that has a sled.",
  XRay: "XRay watches functions that have sleds, but not the code inlined in them.",
  perf: "Samples show that code ran, never that it did not.",
};

/** @param {Run[]} runs */
function basisFindings(runs) {
  return Object.entries(SIGHT).flatMap(([kind, sight]) => {
    const count = runs.filter((run) => run.kind.startsWith(kind.toLowerCase())).length;
    return count ? [finding("info", `${counted(count, `${kind} run`)}.`, sight)] : [];
  });
}

/** @param {Run[]} runs */
function completenessFinding(runs) {
  const complete = runs.filter((run) => run.complete).length;
  if (!runs.length) {
    return finding(
      "warning",
      "There are no runs yet.",
      "Every function is unobserved until you add one: sledmap record -- COMMAND",
    );
  }
  if (!complete) {
    return finding(
      "warning",
      runs.length > 1 ? "No run is complete." : "The run is not complete.",
      "Code could have run unseen, so nothing is called never-ran. " +
        "For a complete run: sledmap record -- COMMAND",
    );
  }
  const heading =
    runs.length === 1
      ? "The run is complete."
      : `${figureCount(complete)} of ${figureCount(runs.length)} runs ${complete > 1 ? "are" : "is"} complete.`;
  return finding("good", heading, "Nothing that a complete run watched could have run unseen.");
}

/**
 * Each kind of caveat once, however many runs have it.
 * @param {Run[]} runs
 * @param {boolean} hiding whether to give those that hide calls, or the others
 */
function caveatFindings(runs, hiding) {
  /** @type {Map<string, Caveat & {runs: number}>} */
  const kinds = new Map();
  for (const caveat of runs.flatMap((run) => run.caveats)) {
    const kind = kinds.get(caveat.code) ?? { ...caveat, runs: 0 };
    kind.runs++;
    kind.hidesCalls ||= caveat.hidesCalls;
    kinds.set(caveat.code, kind);
  }
  return [...kinds.values()]
    .filter(({ hidesCalls }) => hidesCalls === hiding)
    .map(({ code, text, hidesCalls, runs: count }) => {
      const words = code[0].toUpperCase() + code.slice(1).replaceAll("-", " ");
      const heading = runs.length > 1 ? `${words}, in ${counted(count, "run")}:` : `${words}:`;
      return finding(hidesCalls ? "warning" : "info", heading, text);
    });
}

/** @param {Report} report */
function undecidedFindings({ functions, runs }) {
  const undecided = functions.filter(({ status }) => status !== RAN && status !== NEVER_RAN).length;
  if (!undecided || !runs.length) return [];
  return [
    finding(
      "info",
      `${counted(undecided, "function")} ${undecided > 1 ? "are" : "is"} undecided.`,
      "Open one to see what evidence is missing, and how to get it.",
    ),
  ];
}

/** @param {Report} report */
function showTrust(report) {
  byId("verdicts").append(
    completenessFinding(report.runs),
    ...caveatFindings(report.runs, true),
    ...report.binaries.flatMap(({ name, notes }) =>
      notes.map((note) => finding("warning", `${name}:`, note)),
    ),
    ...undecidedFindings(report),
    ...basisFindings(report.runs),
    finding(
      "info",
      "Never-ran is about these runs.",
      "Other input may reach the code. What the optimiser removed without a trace is not listed.",
    ),
    ...caveatFindings(report.runs, false),
  );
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
  const binaryRows = binaries.map(({ name, path, sha256, arch, debugInfo, tags }) => [
    make("code", sha256.slice(0, 12)),
    name,
    path,
    tags.join(", "),
    arch,
    debugInfo,
  ]);
  byId("binaries").append(
    plainTable(["SHA-256", "Name", "Path", "Tags", "Architecture", "Debug info"], binaryRows),
  );
  byId("colophon").textContent = `Written by sledmap ${version}.`;
}

/** @param {Report} report */
function showSummary(report) {
  showTotals(report);
  showTrust(report);
  showSources(report);
}
