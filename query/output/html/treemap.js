// The zoomable treemap. The list beside it has the same content, for the keyboard and for
// screen readers.

const HEADING_HEIGHT = 19;

/** Below this area in pixels for each, a file's functions are drawn as one patch to a status. */
const LEAST_FUNCTION_AREA = 220;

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
      if (branch) this.open(branch.fn && branch.parent !== this.shown ? branch.parent : branch);
    });
    new ResizeObserver(() => this.draw()).observe(byId("map-frame"));
    addEventListener("themechange", () => this.draw());
  }

  /** @param {?Branch} branch */
  open(branch) {
    if (branch?.fn) navigate({ fn: branch.fn.id });
    else if (branch) this.zoom(branch);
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
    this.list.show(
      [...branch.children].sort((a, b) => weightOf(b, this.weight) - weightOf(a, this.weight)),
    );
    this.draw();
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
  cells({ name, fn, tally }) {
    if (fn) return [functionName(fn), statusBadge(fn.status)];
    return shareCells(name, tally?.[this.weight] ?? []);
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
      ink: themeColour("ink"), paper: themeColour("paper"), heading: themeColour("shade"),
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
   * @param {number} gap left unpainted at the right and the bottom
   */
  fill({ x, y, width, height }, paint, gap) {
    const [left, top] = [Math.round(x), Math.round(y)];
    const shrink = (/** @type {number} */ length) => (length > 2 * gap ? length - gap : length);
    this.pen.fillStyle = paint;
    this.pen.fillRect(left, top, shrink(Math.round(x + width) - left), shrink(Math.round(y + height) - top));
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
    this.fill({ ...box, height: HEADING_HEIGHT }, paint, 1);
    this.pen.fillStyle = this.colours.ink;
    this.pen.fillText(shown, box.x + 5, box.y + HEADING_HEIGHT / 2);
  }

  /**
   * @param {Branch} branch a directory or a file
   * @param {Box} box
   */
  drawBranch(branch, box) {
    this.placed.push([branch, box]);
    const inner = { ...box, width: box.width - 2, height: box.height - 2 };
    if (inner.width > 48 && inner.height > 2 * HEADING_HEIGHT) {
      this.caption(branch.name, inner, branch.file === undefined ? this.colours.paper : this.colours.heading);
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
    const weigh = (/** @type {Branch} */ child) => weightOf(child, this.weight);
    const area = box.width * box.height;
    if (branch.file === undefined && area > LEAST_FUNCTION_AREA) {
      for (const [child, place] of squarify(branch.children, weigh, box)) this.drawBranch(child, place);
      return;
    }
    const least = branch === this.shown ? 12 : LEAST_FUNCTION_AREA;
    const shares = branch.tally?.[this.weight] ?? [];
    for (const [status, patch] of squarify([...shares.keys()], (each) => shares[each], box)) {
      if (branch.file === undefined || area / branch.children.length < least) {
        this.fill(patch, this.textures[status], 1);
        continue;
      }
      const alike = branch.children.filter(({ fn }) => fn?.status === status);
      for (const [child, place] of squarify(alike, weigh, patch)) this.drawFunction(child, status, place);
    }
  }

  /**
   * @param {Branch} branch
   * @param {number} status
   * @param {Box} box
   */
  drawFunction(branch, status, box) {
    this.placed.push([branch, box]);
    this.fill(box, this.textures[status], 1);
    if (box.width < 56 || box.height < HEADING_HEIGHT + 6) return;
    const own = branch.name.split("::").pop();
    this.caption(`${STATUSES[status].sign} ${own}`, box, `${this.colours.paper}b0`);
  }

  /** @param {MouseEvent} event */
  branchAt({ offsetX, offsetY }) {
    const under = this.placed.filter(([, { x, y, width, height }]) =>
      offsetX >= x && offsetX < x + width && offsetY >= y && offsetY < y + height);
    return under.pop()?.[0] ?? null;
  }

  /** @param {?Branch} branch */
  outline(branch) {
    const box = this.placed.find(([each]) => each === branch)?.[1];
    const outline = byId("map-outline");
    outline.hidden = !box;
    if (!box) return;
    outline.style.cssText =
      `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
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
 * @param {string} name
 * @param {number[]} shares
 */
function shareCells(name, shares) {
  return [make("span.name", name), statusBar(shares), make("span.number", figurePercent(shares))];
}

/** @param {Branch} branch */
function describeBranch({ name, fn, tally = new Tally() }) {
  if (fn) return [make("b", name), statusBadge(fn.status), make("span.muted", `${fn.form}, ${figureBytes(fn.size)}`)];
  return [
    make("b", name),
    make("span", describeShares(tally.functions)),
    make("span.muted", `${figurePercent(tally.functions)} of functions ran; ${figureBytes(sum(tally.bytes))} of code`),
  ];
}
