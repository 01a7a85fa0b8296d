// The Source view: the files, and the listing of one.

class SourceView {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.file = -1;
    this.line = 0;
    /** @type {?Listing} */
    this.listing = null;
    this.loaded = Promise.resolve();
    this.tallies = report.files.map((_, file) => fileContents(report, file).tally);
    this.files = [...report.files.keys()]
      .filter((file) => file > 0 && inScope(report, report.files[file]))
      .sort((one, other) => (report.files[one].path < report.files[other].path ? -1 : 1));
    /** @type {Weight} */
    this.unit = report.linesMeasured ? "lines" : "functions";
    byId("file-unit").textContent = `${report.linesMeasured ? "Lines" : "Functions"} that ran`;
    /** @type {VirtualList<number>} */
    this.list = new VirtualList(byId("file-list"), {
      cells: (file) => this.cells(file),
      open: (file) => navigate(placeInFile(report, file)),
    });
    this.search = new SearchField("file-search", "files", this.list);
    byId("next-gap").addEventListener("click", () => this.step(1));
    byId("previous-gap").addEventListener("click", () => this.step(-1));
  }

  /** @param {number} file */
  cells(file) {
    const name = fileName(shortPath(this.report, file));
    name.classList.toggle("unique", !this.report.names[file].includes("/"));
    return [name, ...shareCells(this.tallies[file][this.unit])];
  }

  /**
   * @param {Place} place
   * @param {Fn | undefined} fn the open function
   */
  async follow(place, fn) {
    const searched = this.search.follow(place);
    if (searched) {
      const matches = this.search.words().map((word) => filesMatching(this.report, word));
      this.list.show(this.files.filter((file) => matches.every((match) => match[file])));
    }
    const file = place.file || place.fn ? fileAt(this.report, place) : (this.files[0] ?? 1);
    const opened = file !== this.file || !this.listing;
    if (opened) {
      this.file = file;
      this.loaded = this.load(file, place.file ?? "");
    }
    if (opened || searched) this.list.select(file);
    // Closing the function keeps the reader's place in the file.
    this.line = Number(place.line) || fn?.line || (opened ? 0 : this.line);
    await this.loaded;
    if (opened || !searched) this.listing?.reveal(this.line);
  }

  /**
   * @param {number} file -1 if a link names one that the report lacks
   * @param {string} asked the path in that link
   */
  async load(file, asked) {
    const { notice, hasText } = this.report.files[file] ?? {
      notice: "This report has no such file. The link may come from another report.",
      hasText: false,
    };
    const text = hasText ? await readBlock(`source-${file}`) : "";
    const lines = file > 0 ? await readLines(this.report, file) : [];
    if (file !== this.file) return;
    byId("file-name").replaceChildren(fileName(file < 0 ? asked : shortPath(this.report, file)));
    byId("file-notice").textContent = notice;
    byId("file-notice").hidden = !notice;
    this.listing?.close();
    this.listing = new Listing(this.report, Math.max(file, 0), text, lines);
    const legend = lineLegend([...this.listing.lines.values()]);
    const title = this.report.onlyChange ? "Changed lines:" : "Lines:";
    byId("file-figures").replaceChildren(...(legend.length ? [title, ...legend] : []));
  }

  /**
   * The nearest listed file with code that was not seen to run, going round; this one comes last.
   * @param {1 | -1} direction
   */
  nextFile(direction) {
    const files = direction > 0 ? this.list.items : [...this.list.items].reverse();
    const after = files.indexOf(this.file) + 1;
    return [...files.slice(after), ...files.slice(0, after)].find((file) => {
      const { functions, lines } = this.tallies[file];
      return sum(functions) > functions[RAN] || sum(lines) > lines[RAN];
    });
  }

  /**
   * Goes to the next or the previous code that was not seen to run, in this file or another.
   * @param {1 | -1} direction
   */
  async step(direction) {
    const stops = () => (direction > 0 ? this.listing?.stops() : this.listing?.stops().reverse());
    let stop = stops()?.find(({ line }) => (line - this.line) * direction > 0);
    const file = stop ? this.file : this.nextFile(direction);
    if (file === undefined) return;
    const leaves = file !== this.file;
    if (leaves) navigate(placeInFile(this.report, file));
    await this.loaded;
    stop ??= stops()?.[0];
    if (!stop) return;
    const { report } = this;
    const place = stop.fn ? placeOfFunction(report, stop.fn) : placeInFile(report, file, stop.line);
    navigate(place, leaves ? "replace" : "push");
  }
}
