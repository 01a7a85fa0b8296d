// A source file with the status of each function beside the line that declares it.

/** Lines are laid out in groups, and only when a group scrolls into view. */
const LINES_IN_GROUP = 100;

const SOURCE_NOTICES = {
  shown: "",
  changed:
    "This file changed after the binary was indexed, so statuses may stand at the wrong lines.",
  missing: "The source was not found. Write the report with --path-map OLD=NEW to say where it is.",
  omitted: "This report was written without source.",
};

const KEYWORDS = `as auto bool break case catch char class const constexpr continue default delete
  do double else enum explicit extern false float fn for friend goto if impl inline int let long
  loop match mod mut namespace new noexcept nullptr operator override private protected pub
  public return self short signed sizeof static struct switch template this throw trait true try
  typedef typename union unsafe unsigned use using virtual void volatile where while`;

/** Comments, literals and keywords of C, C++ and Rust, in that order of groups. */
const TOKEN = new RegExp(
  String.raw`(//.*|/\*[^]*?(?:\*/|$))|("(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])')|` +
    String.raw`(#[a-z]+\b|\b(?:${KEYWORDS.replace(/\s+/g, "|")})\b)`,
  "g",
);

/**
 * @param {string} source
 * @returns {Node[][]} the content of each line
 */
function highlight(source) {
  /** @type {Node[][]} */
  const lines = [[]];
  const add = (/** @type {string} */ text, /** @type {string} */ kind) =>
    text.split(/\r?\n/).forEach((piece, index) => {
      if (index) lines.push([]);
      if (!piece) return;
      const node = new Text(piece.split("\t").map(visible).join("\t"));
      lines[lines.length - 1].push(kind ? make(`span.${kind}`, node) : node);
    });
  let done = 0;
  for (const { 0: token, 1: comment, 2: literal, index = 0 } of source.matchAll(TOKEN)) {
    add(source.slice(done, index), "");
    add(token, comment ? "comment" : literal ? "literal" : "keyword");
    done = index + token.length;
  }
  add(source.slice(done).replace(/\r?\n$/, ""), "");
  return lines;
}

/**
 * One mark for all the functions of a line, such as a template's instances.
 * @param {Fn[]} functions
 */
function lineMark(functions) {
  const tally = new Tally(functions);
  const [shares, status] = [tally.functions, tally.status()];
  const first = functions.find((fn) => fn.status === status) ?? functions[0];
  const mark = button(".mark", () => navigate({ fn: first.id }), statusBadge(status));
  if (functions.length > 1)
    mark.append(make("span.muted", `${shares[status]}/${functions.length}`));
  mark.title = `${visible(first.label)}: ${describeShares(shares)}`;
  mark.classList.toggle("unseen", shares[RAN] < functions.length);
  return { mark, status };
}

/**
 * @param {number} number
 * @param {Node[]} content
 * @param {Fn[] | undefined} functions
 */
function sourceLine(number, content, functions) {
  const gutter = make("span.gutter");
  const line = make("div.line", gutter, make("code", ...content));
  gutter.dataset.line = number ? String(number) : "";
  if (functions) {
    const { mark, status } = lineMark(functions);
    gutter.append(mark);
    line.classList.add("declares", STATUSES[status].name);
  }
  return line;
}

class SourceView {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.file = -1;
    this.loaded = Promise.resolve();
    this.tallies = report.byFile.map((functions) => new Tally(functions));
    this.files = [...report.files.keys()].filter((file) => file > 0);
    /** @type {VirtualList<number>} */
    this.list = new VirtualList(byId("file-list"), {
      cells: (file) => this.cells(file),
      open: (file) => navigate({ file, fn: null }),
    });
    const search = /** @type {HTMLInputElement} */ (byId("file-search"));
    search.addEventListener("input", () => {
      const terms = searchTerms(search.value);
      this.list.show(
        this.files.filter((file) => terms.every((term) => term.test(shortPath(report, file)))),
      );
    });
    byId("next-gap").addEventListener("click", () => this.step(1));
    byId("previous-gap").addEventListener("click", () => this.step(-1));
    this.list.show(this.files);
  }

  /** @param {number} file */
  cells(file) {
    const path = shortPath(this.report, file);
    const split = path.lastIndexOf("/") + 1;
    const name = partedName(path.slice(0, split), path.slice(split));
    name.title = visible(path);
    return shareCells(name, this.tallies[file].functions);
  }

  /**
   * @param {number} file
   * @param {Fn} [fn] the function to bring into view
   */
  async show(file, fn) {
    if (file !== this.file) {
      this.file = file;
      this.loaded = this.load(file);
      const index = this.list.items.indexOf(file);
      if (index >= 0) this.list.moveTo(index);
    }
    await this.loaded;
    const code = byId("code");
    code.querySelector(".current")?.classList.remove("current");
    const line =
      fn?.file === this.file && code.querySelector(`[data-line="${fn.line}"]`)?.parentElement;
    if (!line) return;
    line.classList.add("current");
    const { top, bottom } = code.getBoundingClientRect();
    const place = line.getBoundingClientRect();
    if (place.top < top || place.bottom > bottom) line.scrollIntoView({ block: "center" });
  }

  /** @param {number} file */
  async load(file) {
    const { source } = this.report.files[file];
    const text =
      source === "shown" || source === "changed" ? await readBlock(`source-${file}`) : null;
    if (file !== this.file) return;
    byId("file-name").textContent = visible(shortPath(this.report, file));
    byId("file-figures").textContent = describeShares(this.tallies[file].functions);
    byId("file-notice").textContent = SOURCE_NOTICES[source];
    byId("file-notice").hidden = !SOURCE_NOTICES[source];

    const lines = this.lines(file, text === null ? [] : highlight(text));
    const code = byId("code");
    code.replaceChildren();
    for (let first = 0; first < lines.length; first += LINES_IN_GROUP) {
      const group = code.appendChild(
        make("div.lines", ...lines.slice(first, first + LINES_IN_GROUP)),
      );
      group.style.setProperty("--lines", String(group.childElementCount));
    }
    code.scrollTo(0, 0);
  }

  /**
   * A function at a line that the text lacks follows it, under its name.
   * @param {number} file
   * @param {Node[][]} content
   */
  lines(file, content) {
    const declared = byLine(this.report.byFile[file]);
    const strays = [...declared].filter(([line]) => !line || line > content.length);
    return [
      ...content.map((nodes, index) => sourceLine(index + 1, nodes, declared.get(index + 1))),
      ...strays.map(([line, functions]) =>
        sourceLine(line, [functionName(functions[0])], functions),
      ),
    ];
  }

  /**
   * Opens the next or the previous line with a function that was not seen to run.
   * @param {1 | -1} direction
   */
  step(direction) {
    const code = byId("code");
    const stops = [...code.querySelectorAll(".line.current, .line:not(.current) .unseen")];
    const here = stops.findIndex((stop) => stop.classList.contains("current"));
    const next = stops.at(here < 0 && direction < 0 ? -1 : (here + direction) % stops.length);
    if (next instanceof HTMLButtonElement) next.click();
  }
}
