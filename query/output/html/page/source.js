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
    this.tallies = report.byFile.map((functions) => new Tally(functions));
    this.files = [...report.files.keys()].filter((file) => file > 0);
    /** @type {VirtualList<number>} */
    this.list = new VirtualList(byId("file-list"), {
      cells: (file) => [
        fileName(shortPath(report, file)),
        ...shareCells(this.tallies[file].functions),
      ],
      open: (file) => navigate(placeInFile(report, file)),
    });
    this.search = new SearchField("file-search", "files", this.list);
    byId("next-gap").addEventListener("click", () => this.step(1));
    byId("previous-gap").addEventListener("click", () => this.step(-1));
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
    const file = place.file || place.fn ? fileAt(this.report, place) : this.files[0];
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
    if (file !== this.file) return;
    byId("file-name").textContent = visible(file < 0 ? asked : shortPath(this.report, file));
    byId("file-figures").textContent = file > 0 ? describeShares(this.tallies[file].functions) : "";
    byId("file-notice").textContent = notice;
    byId("file-notice").hidden = !notice;
    this.listing?.close();
    this.listing = new Listing(this.report, Math.max(file, 0), text);
    const none = !this.listing.stops().length;
    for (const id of ["next-gap", "previous-gap"]) byId(id).toggleAttribute("disabled", none);
  }

  /**
   * Goes to the next or the previous code that was not seen to run, and round at the end.
   * @param {1 | -1} direction
   */
  step(direction) {
    const stops = this.listing?.stops() ?? [];
    if (direction < 0) stops.reverse();
    const stop = stops.find(({ line }) => (line - this.line) * direction > 0) ?? stops[0];
    if (!stop) return;
    const { report, file } = this;
    navigate(stop.fn ? placeOfFunction(report, stop.fn) : placeInFile(report, file, stop.line));
  }
}
