// The code as a tree of directories, files and functions, and its layout as rectangles.

/**
 * @typedef {object} Branch
 * @property {"directory" | "file" | "line" | "function"} kind a line holds several functions
 * @property {string} name
 * @property {string} key its path below the root; within a file, ":" and a line or a name follow
 * @property {?Branch} parent
 * @property {Branch[]} children
 * @property {Tally} tally
 * @property {number} file 0 for a directory
 * @property {Fn} [fn]
 *
 * @typedef {"lines" | "bytes" | "functions"} Weight
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

/**
 * @param {Branch["kind"]} kind
 * @param {string} name
 * @param {?Branch} parent
 * @param {Fn[]} functions
 * @returns {Branch}
 */
function addBranch(kind, name, parent, functions = []) {
  const file = functions[0]?.file ?? 0;
  const fn = kind === "function" ? functions[0] : undefined;
  const own = kind === "line" || fn ? `:${fn?.label ?? functions[0].line}` : name;
  const key = parent ? parent.key + own : "";
  // Functions of one line have the same lines, and the one that got furthest stands for them.
  const furthest = functions.reduce((a, b) => (b.status < a.status ? b : a), functions[0]);
  const tally = new Tally(functions, [furthest?.lines ?? []]);
  const branch = { kind, name, key, parent, children: [], tally, file, fn };
  parent?.children.push(branch);
  return branch;
}

/**
 * @param {Branch} file
 * @param {Fn[]} functions
 */
function addFunctions(file, functions) {
  for (const [line, alike] of byLine(functions)) {
    const name = `${alike[0].label}:${line}`;
    const parent = line && alike.length > 1 ? addBranch("line", name, file, alike) : file;
    for (const fn of alike) addBranch("function", fn.label, parent, [fn]);
  }
}

/**
 * Joins each directory that holds only another to it, and adds up the tallies.
 * @param {Branch} branch
 */
function finishDirectory(branch) {
  while (branch.children.length === 1 && branch.children[0].kind === "directory") {
    branch.name += branch.children[0].name;
    branch.key = branch.children[0].key;
    branch.children = branch.children[0].children;
  }
  for (const child of branch.children) {
    child.parent = branch;
    if (child.kind === "directory") finishDirectory(child);
    branch.tally.add(child.tally);
  }
}

/** @param {Report} report */
function buildTree(report) {
  const root = addBranch("directory", report.root, null);
  /** @type {Map<string, Branch>} */
  const directories = new Map();
  report.files.forEach((_, file) => {
    const { functions, tally } = fileContents(report, file);
    if (!functions.length && !sum(tally.lines)) return;
    const parts = shortPath(report, file).split(/(?<=\/)/);
    let parent = root;
    for (const name of parts.slice(0, -1)) {
      parent = directories.get(parent.key + name) ?? addBranch("directory", name, parent);
      directories.set(parent.key, parent);
    }
    const branch = addBranch("file", parts[parts.length - 1], parent);
    addFunctions(Object.assign(branch, { file, tally }), functions);
  });
  finishDirectory(root);
  root.name ||= "All code";
  return root;
}

/**
 * @param {Branch} branch
 * @returns {Branch[]}
 */
function filesBelow(branch) {
  return branch.kind === "directory" ? branch.children.flatMap(filesBelow) : [branch];
}

/**
 * The branch that has the key. If it has gone since the link was made, the nearest above it.
 * @param {Branch} branch
 * @param {string} key
 * @returns {Branch}
 */
function findBranch(branch, key) {
  const child = branch.children.find(({ kind, key: start }) =>
    kind === "directory" ? key.startsWith(start) : `${key}:`.startsWith(`${start}:`),
  );
  return child && !child.fn ? findBranch(child, key) : branch;
}

/**
 * Fills `box` with a rectangle for each item that has weight, largest first. Each row grows while
 * that brings its worst rectangle closer to a square (Bruls, Huizing and van Wijk's method).
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} weigh
 * @param {Box} box
 * @returns {[Item, Box][]}
 */
function squarify(items, weigh, { x, y, width, height }) {
  const weighed = items.map((item) => ({ item, area: weigh(item) })).filter(({ area }) => area > 0);
  const scale = (width * height) / sum(weighed.map(({ area }) => area));
  weighed.forEach((entry) => (entry.area *= scale));
  weighed.sort((one, other) => other.area - one.area);

  /** @type {[Item, Box][]} */
  const placed = [];
  for (let first = 0, end = 0; first < weighed.length && width > 0 && height > 0; first = end) {
    const upright = width >= height;
    const side = upright ? height : width;
    let rowArea = 0;
    for (let best = Infinity; end < weighed.length; end++) {
      const squared = ((rowArea + weighed[end].area) / side) ** 2;
      const worst = Math.max(weighed[first].area / squared, squared / weighed[end].area);
      if (worst > best) break;
      best = worst;
      rowArea += weighed[end].area;
    }
    const thickness = rowArea / side;
    let along = 0;
    for (const { item, area } of weighed.slice(first, end)) {
      const length = area / thickness;
      placed.push([
        item,
        upright
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      ]);
      along += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return placed;
}
