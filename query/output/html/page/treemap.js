// The zoomable treemap. The list beside it has the same content, for the keyboard and for
// screen readers.

const HEADING_HEIGHT = 19;

/** With fewer pixels than this for each, children are drawn as one patch to a status. */
const LEAST_AREA = 70;
const LEAST_ZOOMED_AREA = 12;

/** In a directory of more functions, their names would drown those of the files. */
const MOST_CAPTIONED = 300;

/** @type {Record<Weight, {title: string, figure: (amount: number) => string}>} */
const WEIGHTS = {
  lines: { title: "lines", figure: figureCount },
  bytes: { title: "bytes of code", figure: figureBytes },
  functions: { title: "functions", figure: figureCount },
};

/**
 * @param {Branch} branch
 * @param {Weight} weight
 */
function unseenIn({ tally }, weight) {
  return sum(tally[weight]) - tally[weight][RAN];
}

class Treemap {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.root = this.shown = buildTree(report);
    /** @type {Weight[]} the default first */
    this.weights = report.linesMeasured ? ["lines", "bytes", "functions"] : ["bytes", "functions"];
    this.weight = this.weights[0];
    this.select = /** @type {HTMLSelectElement} */ (byId("map-weight"));
    this.select.append(...this.weights.map((each) => new Option(WEIGHTS[each].title, each)));
    /** @type {[Branch, Box][]} parents before their children */
    this.placed = [];
    /** @type {(CanvasPattern | string)[]} */
    this.textures = [];
    this.colours = { ink: "", paper: "", heading: "" };
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("treemap"));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    /** @type {VirtualList<Branch>} */
    this.list = new VirtualList(byId("map-list"), {
      cells: (branch) => this.cells(branch),
      open: (branch) => this.open(branch),
      move: (branch) => this.outline(branch),
      hover: (branch) => this.outline(branch),
    });
    this.listen();
    this.zoom(this.root);
  }

  /** @param {Place} place */
  follow(place) {
    const branch = findBranch(this.root, place.zoom ?? "");
    const weight = this.weights.find((each) => each === place.area) ?? this.weights[0];
    this.select.value = weight;
    if (branch === this.shown && weight === this.weight) return;
    this.weight = weight;
    this.zoom(branch);
  }

  listen() {
    this.select.addEventListener("change", () => navigate({ area: this.select.value }));
    this.list.element.addEventListener("keydown", ({ key }) => {
      if (key === "Backspace" || key === "ArrowLeft") this.zoomOut();
    });
    this.canvas.addEventListener("mousemove", (event) => this.point(event));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("click", (event) => {
      const branch = this.branchAt(event);
      this.point(null);
      if (branch) this.open(this.stepTowards(branch));
    });
    new ResizeObserver(() => this.draw()).observe(byId("map-frame"));
    addEventListener("themechange", () => this.draw());
  }

  /**
   * From a directory, a click on anything in a file leads to the file.
   * @param {Branch} branch
   */
  stepTowards(branch) {
    let step = branch;
    while (step.parent && step.parent !== this.shown && step.parent.kind !== "directory") {
      step = step.parent;
    }
    return step;
  }

  /** @param {Branch} branch */
  open(branch) {
    navigate(branch.fn ? placeOfFunction(this.report, branch.fn) : { zoom: branch.key });
  }

  /** @param {Branch} branch */
  zoom(branch) {
    this.shown = branch;
    const crumbs = [make("b", branch.name)];
    for (let above = branch.parent; above; above = above.parent) {
      const target = above;
      crumbs.unshift(button(".link", () => this.zoomFromCrumb(target), above.name));
    }
    const source = { view: "source", ...placeInFile(this.report, branch.file) };
    if (branch.file) crumbs.push(button(".aside", () => navigate(source), "Source"));
    byId("crumbs").replaceChildren(...crumbs);
    this.list.show(this.contents(branch));
    this.draw();
  }

  /**
   * A directory lists its subdirectories, then every file below it, however deep. Each part starts
   * with the most code that was not seen to run.
   * @param {Branch} branch
   */
  contents({ children }) {
    /** @type {Weight[]} */
    const ranks = [this.weight, "bytes", "functions"];
    /** @type {(one: Branch, other: Branch) => number} */
    const order = (one, other) =>
      ranks.reduce((result, rank) => result || unseenIn(other, rank) - unseenIn(one, rank), 0);
    return [
      children.filter(({ kind }) => kind === "directory"),
      children.flatMap(filesBelow),
    ].flatMap((group) => group.sort(order));
  }

  /** @param {Branch} branch */
  zoomFromCrumb(branch) {
    this.open(branch);
    this.list.element.focus();
  }

  zoomOut() {
    const left = this.shown;
    if (!left.parent) return;
    this.open(left.parent);
    this.list.select(left);
    this.outline(left);
  }

  /** @param {Branch} branch */
  cells(branch) {
    const { kind, name, key, file, fn, tally } = branch;
    const unseen = unseenIn(branch, this.weight);
    const amount = make("span.number.amount", unseen ? WEIGHTS[this.weight].figure(unseen) : "");
    if (fn) return [functionName(fn), amount, statusBadge(fn.status)];
    const label =
      kind === "line"
        ? functionName({ name, signature: name, label: name })
        : fileName(file ? this.report.names[file] : name, key);
    return [label, amount, ...shareCells(tally[this.weight])];
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = byId("map-frame");
    if (!width) return;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    this.pen.textBaseline = "middle";
    this.colours = {
      ink: themeColour("ink"),
      paper: themeColour("paper"),
      heading: themeColour("shade"),
    };
    this.textures = STATUSES.map((_, status) => {
      const texture = this.pen.createPattern(statusTile(status), "repeat");
      texture?.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
      return texture ?? "";
    });
    this.placed = [];
    this.drawContent(this.shown, { x: 0, y: 0, width, height });
    this.outline(null);
  }

  /**
   * @param {Box} box
   * @param {CanvasPattern | string} paint
   */
  fill({ x, y, width, height }, paint) {
    const [left, top] = [Math.round(x), Math.round(y)];
    this.pen.fillStyle = paint;
    this.pen.fillRect(left, top, Math.round(x + width) - left, Math.round(y + height) - top);
  }

  /**
   * Writes as much of `text` as fits on a strip of `paint` across the top of `box`.
   * @param {string} text
   * @param {Box} box
   * @param {string} paint
   */
  caption(text, box, paint) {
    const room = box.width - 10;
    let shown = visible(text.slice(0, 200));
    while (shown.length > 2 && this.pen.measureText(shown).width > room) {
      shown = `${shown.slice(0, Math.floor(shown.length * 0.9) - 1)}…`;
    }
    this.fill({ ...box, height: HEADING_HEIGHT }, paint);
    this.pen.fillStyle = this.colours.ink;
    this.pen.fillText(shown, box.x + 5, box.y + HEADING_HEIGHT / 2);
  }

  /**
   * @param {Branch} branch
   * @param {Box} box
   */
  drawBranch(branch, box) {
    this.placed.push([branch, box]);
    if (branch.kind === "line" || branch.kind === "function") {
      this.drawLeaf(branch, box);
      return;
    }
    const inner = { ...box, width: box.width - 2, height: box.height - 2 };
    if (inner.width > 48 && inner.height > 2 * HEADING_HEIGHT) {
      const { paper, heading } = this.colours;
      this.caption(branch.name, inner, branch.kind === "file" ? heading : paper);
      inner.y += HEADING_HEIGHT;
      inner.height -= HEADING_HEIGHT;
    }
    this.drawContent(branch, inner.width > 2 && inner.height > 2 ? inner : box);
  }

  /**
   * @param {Branch} branch
   * @param {Box} box
   */
  drawContent(branch, box) {
    const weigh = (/** @type {Branch} */ { tally }) => sum(tally[this.weight]);
    const least = branch === this.shown ? LEAST_ZOOMED_AREA : LEAST_AREA;
    if (!branch.children.length || (box.width * box.height) / branch.children.length < least) {
      this.drawPatches(branch, box);
      return;
    }
    // Functions of one status stay together, so that their share can be seen at a glance.
    const groups =
      branch.kind === "directory"
        ? [branch.children]
        : STATUSES.map((_, status) =>
            branch.children.filter(({ tally }) => tally.status() === status),
          );
    for (const [group, patch] of squarify(groups, (each) => sum(each.map(weigh)), box)) {
      for (const [child, place] of squarify(group, weigh, patch)) this.drawBranch(child, place);
    }
  }

  /**
   * One patch for each status.
   * @param {Branch} branch
   * @param {Box} box
   */
  drawPatches({ tally }, box) {
    const shares = tally[this.weight];
    const inner = {
      ...box,
      width: Math.max(box.width - 1, 1),
      height: Math.max(box.height - 1, 1),
    };
    for (const [status, patch] of squarify([...shares.keys()], (each) => shares[each], inner)) {
      this.fill(patch, this.textures[status]);
    }
  }

  /**
   * @param {Branch} branch a line or a function
   * @param {Box} box
   */
  drawLeaf(branch, box) {
    this.drawPatches(branch, box);
    const crowded =
      this.shown.kind === "directory" && sum(this.shown.tally.functions) > MOST_CAPTIONED;
    if (crowded || box.width < 56 || box.height < HEADING_HEIGHT + 6) return;
    const own = ownPart(branch.name);
    const text = branch.fn
      ? `${STATUSES[branch.fn.status].sign} ${own}`
      : `${own} +${branch.children.length - 1}`;
    const strip = { ...box, width: box.width - 1 };
    this.caption(text, strip, `${this.colours.paper}b0`);
  }

  /** @param {MouseEvent} event */
  branchAt({ offsetX, offsetY }) {
    const under = this.placed.filter(
      ([, { x, y, width, height }]) =>
        offsetX >= x && offsetX < x + width && offsetY >= y && offsetY < y + height,
    );
    return under.pop()?.[0] ?? null;
  }

  /** @param {?Branch} branch */
  outline(branch) {
    const box = this.placed.find(([each]) => each === branch)?.[1];
    const outline = byId("map-outline");
    outline.hidden = !box;
    if (!box) return;
    const { x, y, width, height } = box;
    outline.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  }

  /** @param {?MouseEvent} event */
  point(event) {
    const branch = event && this.branchAt(event);
    const tooltip = byId("tooltip");
    this.outline(branch);
    tooltip.hidden = !branch;
    if (!event || !branch) return;
    tooltip.replaceChildren(...describeBranch(branch));
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
    const top = Math.min(event.clientY + 18, innerHeight - tooltip.offsetHeight - 8);
    tooltip.style.translate = `${left}px ${top}px`;
  }
}

/** @param {Branch} branch */
function describeBranch({ kind, name, key, fn, tally }) {
  const lines = sum(tally.lines) ? [make("span", `Lines: ${describeShares(tally.lines)}`)] : [];
  if (fn)
    return [
      make("b", name),
      statusBadge(fn.status),
      make("span.muted", `${fn.form}, ${figureBytes(fn.size)}`),
      ...lines,
    ];
  return [
    make("b", kind === "line" ? name : key),
    ...lines,
    make("span", `Functions: ${describeShares(tally.functions) || "none"}`),
    make("span.muted", `${figureBytes(sum(tally.bytes))} of code`),
  ];
}
