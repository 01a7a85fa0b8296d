// Reads the data blocks that html.c writes. The scripts are joined into one, in the order of
// html.c, and share a scope.
"use strict";

/**
 * @typedef {{name: string, path: string, sha256: string, arch: string, debugInfo: string,
 *   tags: string[], notes: string[], runs: number, complete: boolean}} Binary
 * @typedef {{code: string, text: string, hidesCalls: boolean, spoilsStacks: boolean}} Caveat
 * @typedef {{id: string, kind: string, source: string, tags: string[], records: number,
 *   sampled: boolean, complete: boolean, caveats: Caveat[]}} Run
 * @typedef {{path: string, hasText: boolean, differs: boolean, notice: string, lines: Shares,
 *   changedLines: Shares, changes: [number, number][]}} SourceFile
 * @typedef {{line: number, status: number, blocks: number, blocksRan: number}} Line
 * @typedef {number[]} Shares an amount for each status; empty if all are 0
 * @typedef {{version: string, binaries: Binary[], runs: Run[], files: SourceFile[],
 *   hidden: number, ignored: number, narrowed: boolean, blockRows: number, blocks: number,
 *   linesMeasured: boolean, hasChange: boolean, unbuilt: string[],
 *   measure: ?{name: string, isTime: boolean}}} Summary
 *
 * @typedef {object} Fn One row of the function list.
 * @property {number} id its place in the list
 * @property {string} name
 * @property {string} signature the name without return type
 * @property {string} label the name without return type, template arguments and parameters
 * @property {number} file in `Summary.files`; file 0 is the unknown one
 * @property {number} line
 * @property {number} lastLine
 * @property {Shares} lines those that count: in a view of the change, only the changed ones
 * @property {number} status in STATUSES
 * @property {string} form
 * @property {number} size
 * @property {?number} calls
 * @property {?number} self
 * @property {?number} total
 * @property {Group} [group] if it never ran
 *
 * @typedef {object} Referrer A name stands for a function or a file that the report lacks.
 * @property {string} kind
 * @property {Fn | string} source
 * @property {number | string} file
 * @property {number} line
 *
 * @typedef {object} Group Functions that go together.
 * @property {Fn[]} functions the root first
 * @property {string[]} data
 * @property {Referrer[]} referrers of the root, from outside
 * @property {number} size
 * @property {number} lines
 * @property {?string} reach
 *
 * @typedef {{symbol: string, xrayId: number, copies: ?number, evidence: string[],
 *   reasons: string[], reach: ?string, referrers: Referrer[], referrerCount: number}} Detail
 *
 * @typedef {object} Contents
 * @property {boolean} onlyChange whether the page shows only what a diff changed
 * @property {Fn[]} functions those that it shows
 * @property {Fn[]} byId all of them
 * @property {Fn[][]} byFile all of them
 * @property {Group[]} groups those that it shows, largest first
 * @property {string[]} names for each file, the end of its path that tells it from the others
 * @property {string} root
 * @typedef {Summary & Contents} Report
 */

/** In the order of `enum status`. Each has a sign and a texture as well as a colour. */
const STATUSES = [
  { name: "ran", sign: "✓", meaning: "Seen in a run." },
  { name: "maybe-ran", sign: "≈", meaning: "Not seen, but code that ran may have run it." },
  { name: "unobserved", sign: "?", meaning: "No run watched all of its code." },
  { name: "not-seen", sign: "○", meaning: "Watched and silent, which here proves too little." },
  { name: "never-ran", sign: "✕", meaning: "Watched by a complete run, and never seen." },
];
const RAN = 0;
const NEVER_RAN = 4;

/** By `enum form`. */
const FORMS = ["discarded", "body", "inlined-away", "body+inlined"];

/**
 * A block is JSON, which in a large report is deflated and in base64.
 * @param {string} id
 * @returns {Promise<any>}
 */
async function readBlock(id) {
  const block = /** @type {HTMLScriptElement} */ (byId(id));
  if (block.type === "application/json") return JSON.parse(block.text);
  const characters = atob(block.text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const inflater = new /** @type {any} */ (window).DecompressionStream("deflate");
  return new Response(/** @type {any} */ (new Blob([bytes]).stream()).pipeThrough(inflater)).json();
}

/**
 * Shows as \xNN or \uNNNN what would be invisible, or would reorder the text around it.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/**
 * The directory that holds every file, with its slash.
 * @param {SourceFile[]} files
 */
function commonDirectory(files) {
  let root = files.length > 1 ? files[1].path : "";
  root = root.slice(0, root.lastIndexOf("/") + 1);
  for (const { path } of files.slice(1)) {
    while (!path.startsWith(root)) root = root.slice(0, root.slice(0, -1).lastIndexOf("/") + 1);
  }
  return root;
}

/** @param {SourceFile[]} files */
function distinctNames(files) {
  const tails = files.map(({ path }) =>
    path.split("/").map((_, index, parts) => parts.slice(-1 - index).join("/")),
  );
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const tail of tails.flat()) counts.set(tail, (counts.get(tail) ?? 0) + 1);
  return tails.map((each, file) => each.find((tail) => counts.get(tail) === 1) ?? files[file].path);
}

/**
 * @param {{onlyChange: boolean}} report
 * @param {{lines: Shares}} part a function or a file
 */
function inScope({ onlyChange }, { lines }) {
  return !onlyChange || lines.length > 0;
}

/**
 * @param {Fn[]} functions by id
 * @param {[string, number | string, number | string, number][]} rows
 * @returns {Referrer[]}
 */
function referrersOf(functions, rows) {
  return rows.map(([kind, source, file, line]) => ({
    kind,
    source: typeof source === "number" ? functions[source] : source,
    file,
    line,
  }));
}

/**
 * Also gives each function its group.
 * @param {Fn[]} functions by id
 * @returns {Promise<Group[]>}
 */
async function readGroups(functions) {
  /** @type {[number, number, ?string, number[], string[], any[]][]} */
  const rows = await readBlock("group-rows");
  return rows.map(([size, lines, reach, ids, data, uses]) => {
    const referrers = referrersOf(functions, uses);
    const members = ids.map((id) => functions[id]);
    const group = { size, lines, reach, functions: members, data, referrers };
    for (const fn of group.functions) fn.group = group;
    return group;
  });
}

/**
 * @param {boolean} whole whether to show everything, though the report is of a change
 * @returns {Promise<Report>}
 */
async function readReport(whole) {
  /** @type {Summary} */
  const summary = await readBlock("summary");
  const onlyChange = summary.hasChange && !whole;
  if (onlyChange) for (const file of summary.files) file.lines = file.changedLines;
  const blocks = await Promise.all(
    Array.from({ length: summary.blocks }, (_, block) => readBlock(`functions-${block}`)),
  );
  /** @type {Fn[]} */
  const functions = [];
  /** @type {Fn[][]} */
  const byFile = summary.files.map(() => []);
  for (const row of blocks.flat()) {
    const [returned, signature, label, file, line, status, form, size, calls, self, total] = row;
    const [lastLine, lines, changedLines] = row.slice(11);
    const id = functions.length;
    functions.push({
      id,
      name: returned + signature,
      signature,
      label: label || signature,
      file,
      line,
      lastLine,
      lines: onlyChange ? changedLines : lines,
      status,
      form: FORMS[form],
      size,
      calls,
      self,
      total,
    });
    byFile[file].push(functions[id]);
  }
  const groups = await readGroups(functions);
  return {
    ...summary,
    onlyChange,
    functions: functions.filter((fn) => inScope({ onlyChange }, fn)),
    byId: functions,
    byFile,
    groups: groups.filter((group) => group.functions.some((fn) => inScope({ onlyChange }, fn))),
    names: distinctNames(summary.files),
    root: commonDirectory(summary.files),
  };
}

/**
 * @param {Report} report
 * @param {number} file
 * @returns {Promise<Line[]>} all that have code
 */
async function readLines(report, file) {
  const { lines, changes } = report.files[file];
  /** @type {number[][]} */
  const rows = lines.length || changes.length ? await readBlock(`lines-${file}`) : [];
  return rows.map(([line, status, blocks, blocksRan]) => ({ line, status, blocks, blocksRan }));
}

/**
 * Read only when asked for: the details are most of a large report.
 * @param {Report} report
 * @param {Fn} fn
 * @returns {Promise<Detail>}
 */
async function readDetail(report, fn) {
  const rows = await readBlock(`details-${Math.floor(fn.id / report.blockRows)}`);
  const row = rows[fn.id % report.blockRows];
  const [symbol, xrayId, copies, evidence, reasons, reach, uses, referrerCount] = row;
  const referrers = referrersOf(report.byId, uses);
  return { symbol, xrayId, copies, evidence, reasons, reach, referrers, referrerCount };
}

/**
 * A file's path below the report's root.
 * @param {Report} report
 * @param {number} file
 */
function shortPath(report, file) {
  return file ? report.files[file].path.slice(report.root.length) : "(no source file)";
}

/**
 * The functions of one file by their line. Several on a line are usually a template's instances.
 * @param {Fn[]} functions
 */
function byLine(functions) {
  /** @type {Map<number, Fn[]>} */
  const lines = new Map();
  for (const fn of functions) {
    if (!lines.get(fn.line)?.push(fn)) lines.set(fn.line, [fn]);
  }
  return lines;
}

/**
 * @param {Shares} shares
 * @param {Shares} more
 */
function addShares(shares, more) {
  more.forEach((amount, status) => (shares[status] += amount));
}

/** Functions, bytes and lines of each status. */
class Tally {
  /**
   * @param {Fn[]} functions
   * @param {Shares[]} lines given apart, as functions can share them
   */
  constructor(functions = [], lines = []) {
    this.functions = STATUSES.map(() => 0);
    this.bytes = STATUSES.map(() => 0);
    this.lines = STATUSES.map(() => 0);
    for (const fn of functions) {
      this.functions[fn.status]++;
      this.bytes[fn.status] += fn.size;
    }
    for (const shares of lines) addShares(this.lines, shares);
  }

  /** As in a roll-up, the first status that any function has stands for them all. */
  status() {
    return this.functions.findIndex(Boolean);
  }

  /** @param {Tally} other */
  add(other) {
    addShares(this.functions, other.functions);
    addShares(this.bytes, other.bytes);
    addShares(this.lines, other.lines);
  }
}

/**
 * What the page shows of a file.
 * @param {Report} report
 * @param {number} file
 */
function fileContents(report, file) {
  const functions = report.byFile[file].filter((fn) => inScope(report, fn));
  return { functions, tally: new Tally(functions, [report.files[file].lines]) };
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
