// "How far to trust this": what the runs behind the report could and could not see.

const MOST_NAMED = 3;

/**
 * @param {"good" | "warning" | "info"} tone
 * @param {string} heading
 * @param {string} text
 */
function finding(tone, heading, text) {
  const sign = make("span.sign", { good: "✓", warning: "!", info: "i" }[tone]);
  sign.setAttribute("aria-hidden", "true");
  return make(`div.finding.${tone}`, sign, make("p", make("b", heading), " ", ...prose(text)));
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

/** @param {string[]} names */
function listNames(names) {
  const others = names.length - MOST_NAMED;
  const rest = others > 0 ? ` and ${figureCount(others)} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + rest;
}

/** @param {Binary[]} binaries */
function nameBinaries(binaries) {
  return listNames(binaries.map(({ name }) => name));
}

/**
 * A failed command hides no call, but the code that it did not reach is not dead for that.
 * @param {Caveat} caveat
 */
function isWarning({ code, hidesCalls }) {
  return hidesCalls || code === "command-failed";
}

/**
 * What keeps some binary from having a complete run.
 * @param {Report} report
 */
function gapFindings({ runs, binaries }) {
  const remedy = "sledmap record -- COMMAND";
  if (!runs.length) {
    const text = `Every function is unobserved until you add one: ${remedy}`;
    return [finding("warning", "There are no runs yet.", text)];
  }
  const unrun = binaries.filter((binary) => !binary.runs);
  const incomplete = binaries.filter((binary) => binary.runs && !binary.complete);
  const findings = [];
  if (unrun.length) {
    const text = `Code that is only there is unobserved until you add one: ${remedy}`;
    findings.push(finding("warning", `There is no run of ${nameBinaries(unrun)}.`, text));
  }
  if (incomplete.length) {
    const which = incomplete.length < binaries.length ? ` of ${nameBinaries(incomplete)}` : "";
    const heading =
      runs.length > 1 ? `No run${which} is complete.` : `The run${which} is not complete.`;
    const text = "Code there could have run unseen, so none of it is called never-ran.";
    // A recording's own caveats, which follow, have the remedy for it.
    const recorded = runs.some(({ kind }) => kind === "probe");
    const advice = recorded ? "" : ` For a complete run: ${remedy}`;
    findings.push(finding("warning", heading, text + advice));
  }
  return findings;
}

/**
 * @param {Run[]} runs
 * @param {boolean} flawless whether the box has no warning
 */
function completenessFindings(runs, flawless) {
  const complete = runs.filter((run) => run.complete).length;
  if (!complete) return [];
  const share = `${figureCount(complete)} of ${figureCount(runs.length)} runs`;
  const heading = runs.length > 1 ? `${share} ${complete > 1 ? "are" : "is"}` : "The run is";
  const text = "Nothing that a complete run watched could have run unseen.";
  return [finding(flawless ? "good" : "info", `${heading} complete.`, text)];
}

/**
 * Each kind of caveat once, however many runs have it.
 * @param {Run[]} runs
 * @param {boolean} warnings whether to give those, or the others
 */
function caveatFindings(runs, warnings) {
  /** @type {Map<string, Caveat & {runs: number}>} */
  const kinds = new Map();
  for (const caveat of runs.flatMap((run) => run.caveats)) {
    const kind = kinds.get(caveat.code) ?? { ...caveat, runs: 0 };
    kind.runs++;
    kind.hidesCalls ||= caveat.hidesCalls;
    kinds.set(caveat.code, kind);
  }
  return [...kinds.values()]
    .filter((caveat) => isWarning(caveat) === warnings)
    .map(({ code, text, runs: count }) => {
      const words = code[0].toUpperCase() + code.slice(1).replaceAll("-", " ");
      const heading = runs.length > 1 ? `${words}, in ${counted(count, "run")}:` : `${words}:`;
      return finding(warnings ? "warning" : "info", heading, text);
    });
}

/**
 * A suite has many programs with the same fault, so notes that differ only in their counts and
 * examples are given once.
 * @param {Binary[]} binaries
 */
function noteFindings(binaries) {
  /** @type {Map<string, {text: string, names: string[]}>} */
  const kinds = new Map();
  for (const { name, notes } of binaries) {
    for (const text of notes) {
      const key = text.replace(/, such as .*?(?=, so |; |$)|[\d,]|s\b/g, "");
      const kind = kinds.get(key) ?? { text, names: [] };
      kind.names.push(name);
      kinds.set(key, kind);
    }
  }
  return [...kinds.values()].map(({ text, names }) => {
    const others = names.length > 1 ? `, and likewise ${figureCount(names.length - 1)} more` : "";
    return finding("warning", `${names[0]}${others}:`, text);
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
function sourceFindings({ files, names }) {
  const doubted = names.filter((_, file) => files[file].hasText && files[file].notice);
  if (!doubted.length) return [];
  const heading = `${listNames(doubted)} may not be the text that was compiled.`;
  return [finding("warning", heading, "Statuses there may stand beside the wrong lines.")];
}

/** @param {Report} report */
function unmeasuredFindings({ runs, linesMeasured, files }) {
  if (linesMeasured || !runs.length || !files.some(({ lines }) => lines.length)) return [];
  const text = "No run watched lines one by one. This does: sledmap record -- COMMAND";
  return [finding("info", "There is no percentage of lines.", text)];
}

/** @param {Run[]} runs */
function showFlameNotice(runs) {
  const caveat = runs.flatMap((run) => run.caveats).find(({ spoilsStacks }) => spoilsStacks);
  byId("flame-notice").hidden = !caveat;
  byId("flame-notice").append(...prose(caveat?.text ?? ""));
}

/** @param {Report} report */
function showTrust(report) {
  showFlameNotice(report.runs);
  const warnings = [
    ...gapFindings(report),
    ...caveatFindings(report.runs, true),
    ...noteFindings(report.binaries),
    ...sourceFindings(report),
  ];
  byId("verdicts").append(
    ...warnings,
    ...completenessFindings(report.runs, !warnings.length),
    ...undecidedFindings(report),
    ...unmeasuredFindings(report),
    ...basisFindings(report.runs),
    finding(
      "info",
      "Never-ran is about these runs.",
      "Other input may reach the code. What the optimiser removed without a trace is not listed.",
    ),
    ...caveatFindings(report.runs, false),
  );
}
