// The code as a tree of directories, files and functions, and its layout as rectangles.

/**
 * @typedef {object} Branch A directory, a file or a function.
 * @property {string} name
 * @property {?Branch} parent
 * @property {Branch[]} children
 * @property {Tally} [tally] of a directory or a file
 * @property {number} [file]
 * @property {Fn} [fn]
 *
 * @typedef {"functions" | "bytes"} Weight
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

/**
 * Joins each directory that holds only another to it, and adds up the tallies.
 * @param {Branch} branch
 */
function finishDirectory(branch) {
  while (branch.children.length === 1 && branch.children[0].file === undefined) {
    branch.name += branch.children[0].name;
    branch.children = branch.children[0].children;
  }
  branch.tally = new Tally();
  for (const child of branch.children) {
    child.parent = branch;
    branch.tally.add(child.tally ?? finishDirectory(child));
  }
  return branch.tally;
}

/**
 * @param {Report} report
 * @returns {Branch}
 */
function buildTree(report) {
  /** @type {Branch} */
  const root = { name: report.root, parent: null, children: [] };
  /** @type {Map<string, Branch>} */
  const directories = new Map();
  report.byFile.forEach((functions, file) => {
    if (!functions.length) return;
    const parts = shortPath(report, file).split(/(?<=\/)/);
    let parent = root;
    let path = "";
    for (const name of parts.slice(0, -1)) {
      path += name;
      const directory = directories.get(path) ?? { name, parent, children: [] };
      if (!directories.has(path)) parent.children.push(directory);
      directories.set(path, directory);
      parent = directory;
    }
    /** @type {Branch} */
    const branch = { name: parts[parts.length - 1], parent, children: [], file };
    branch.tally = new Tally(functions);
    branch.children = functions.map((fn) => ({ name: fn.label, parent: branch, children: [], fn }));
    parent.children.push(branch);
  });
  finishDirectory(root);
  root.name ||= "All code";
  return root;
}

/**
 * @param {Branch} branch
 * @param {Weight} weight
 */
function weightOf({ tally, fn }, weight) {
  if (tally) return sum(tally[weight]);
  return weight === "bytes" && fn ? fn.size : 1;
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
      placed.push([item, upright
        ? { x, y: y + along, width: thickness, height: length }
        : { x: x + along, y, width: length, height: thickness }]);
      along += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return placed;
}
