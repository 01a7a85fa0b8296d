// The zoomable treemap. The list beside it has the same content, for the keyboard and for
// screen readers.

const HEADING_HEIGHT = 19;

/** With fewer pixels than this for each, children are drawn as one patch to a status. */
const LEAST_AREA = 70;
const LEAST_ZOOMED_AREA = 12;

/** In a directory of more functions, their names would drown those of the files. */
const MOST_CAPTIONED = 300;

class Treemap {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.shown = buildTree(report);
    /** @type {Weight} */
    this.weight = "functions";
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
    this.zoom(this.shown);
  }

  listen() {
    const select = /** @type {HTMLSelectElement} */ (byId("map-weight"));
    select.value = this.weight;
    select.addEventListener("change", () => {
      this.weight = /** @type {Weight} */ (select.value);
      this.zoom(this.shown);
    });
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
    if (branch.fn) navigate({ fn: branch.fn.id });
    else this.zoom(branch);
  }

  /** @param {Branch} branch */
  zoom(branch) {
    this.shown = branch;
    const crumbs = [make("b", branch.name)];
    for (let above = branch.parent; above; above = above.parent) {
      const target = above;
      crumbs.unshift(button(".link", () => this.zoomFromCrumb(target), above.name));
    }
    const { file } = branch;
    if (file) crumbs.push(button(".aside", () => navigate({ view: "source", file }), "Source"));
    byId("crumbs").replaceChildren(...crumbs);
    this.list.show(this.contents(branch));
    this.draw();
  }

  /**
   * A directory lists its subdirectories, then every file below it, however deep.
   * @param {Branch} branch
   */
  contents({ children }) {
    const unseen = (/** @type {Branch} */ { tally }) =>
      sum(tally[this.weight]) - tally[this.weight][RAN];
    return [
      children.filter(({ kind }) => kind === "directory"),
      children.flatMap(filesBelow),
    ].flatMap((group) => group.sort((one, other) => unseen(other) - unseen(one)));
  }

  /** @param {Branch} branch */
  zoomFromCrumb(branch) {
    this.zoom(branch);
    this.list.element.focus();
  }

  zoomOut() {
    const left = this.shown;
    if (!left.parent) return;
    this.zoom(left.parent);
    this.list.moveTo(this.list.items.indexOf(left));
    this.outline(left);
  }

  /** @param {Branch} branch */
  cells({ kind, name, fn, tally }) {
    if (fn) return [functionName(fn), statusBadge(fn.status)];
    const label = kind === "line" ? functionName({ name, label: name }) : make("span.name", name);
    return shareCells(label, tally[this.weight]);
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
    if ((box.width * box.height) / branch.children.length < least) {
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
    outline.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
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

/**
 * The cells of a directory or a file in a list.
 * @param {HTMLElement} name
 * @param {number[]} shares
 */
function shareCells(name, shares) {
  return [name, statusBar(shares), make("span.number", figurePercent(shares))];
}

/** @param {Branch} branch */
function describeBranch({ name, fn, tally }) {
  if (fn)
    return [
      make("b", name),
      statusBadge(fn.status),
      make("span.muted", `${fn.form}, ${figureBytes(fn.size)}`),
    ];
  return [
    make("b", name),
    make("span", describeShares(tally.functions)),
    make(
      "span.muted",
      `${figurePercent(tally.functions)} of functions ran; ${figureBytes(sum(tally.bytes))} of code`,
    ),
  ];
}
