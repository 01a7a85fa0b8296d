// The address holds all that the page shows, so that a link, a reload and Back restore it. Views
// only read it; a click or a key changes it. It names things as the source does, never by their
// row, so a link also works in tomorrow's report.

/**
 * @typedef {object} Place
 * @property {?string} [view]
 * @property {?string} [scope] "all" to show more than the change that the report is of
 * @property {?string} [file] of the Source view, and of the open function
 * @property {?string} [fn] the open function, as functionKey() gives it
 * @property {?string} [line] to bring into view, if it is not the open function's
 * @property {?string} [search]
 * @property {?string} [status] the statuses that the table shows, with commas between
 * @property {?string} [sort] a column of the table, after a minus if it is reversed
 * @property {?string} [files] the search among files
 * @property {?string} [groups] the search among groups
 * @property {?string} [reach] that of the groups to show
 * @property {?string} [zoom] the key of the branch that the treemap shows
 * @property {?string} [area] what the treemap's areas show
 */

/** @returns {Place} with the flame graph's keys too, which flame_graph.js looks after */
function currentPlace() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {Place} place */
function addressOf(place) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(place)) if (value) query.set(key, value);
  return `#${String(query).replace(/%2C|%2F|%3A|%7E/g, decodeURIComponent)}`;
}

/**
 * @param {Place} changes null removes one
 * @param {"push" | "replace"} step
 */
function navigate(changes, step = "push") {
  const address = addressOf({ ...currentPlace(), ...changes });
  if (step === "replace") location.replace(address);
  else location.hash = address;
  // "hashchange" comes later, when more may have been typed.
  dispatchEvent(new Event("placechange"));
}

/**
 * A click changes the place and keeps the rest of it. In a new tab the link stands alone.
 * @param {string} classes such as ".link"
 * @param {Place} changes
 * @param {...(Node | string)} children
 */
function link(classes, changes, ...children) {
  const element = make(`a${classes}`, ...children);
  element.setAttribute("href", addressOf(changes));
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(changes);
  });
  return element;
}

/**
 * A C++ name can run to pages, so a hash (FNV-1a) stands for all but its label.
 * @param {Fn} fn
 */
function nameKey({ name, label }) {
  if (name === label) return name;
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return `${label}~${(hash >>> 0).toString(36)}`;
}

/**
 * Tells a function from the others of its file. Rust's closures can have the same name.
 * @param {Report} report
 * @param {Fn} fn
 */
function functionKey(report, fn) {
  const namesakes = report.byFile[fn.file].filter(({ name }) => name === fn.name);
  const which = namesakes.length > 1 ? `~${namesakes.indexOf(fn) + 1}of${namesakes.length}` : "";
  return nameKey(fn) + which;
}

/**
 * @param {Report} report
 * @param {number} file
 * @param {number} [line]
 * @returns {Place}
 */
function placeInFile(report, file, line) {
  return { file: file ? shortPath(report, file) : null, fn: null, line: line ? `${line}` : null };
}

/**
 * @param {Report} report
 * @param {Fn} fn
 * @returns {Place}
 */
function placeOfFunction(report, fn) {
  return { ...placeInFile(report, fn.file), fn: functionKey(report, fn) };
}

/**
 * Another report's root may lie higher or lower, so failing a file with the same path, one whose
 * path ends alike will do, if there is only one.
 * @param {Report} report
 * @param {Place} place
 * @returns {number} -1 if the report has no such file
 */
function fileAt(report, { file: wanted }) {
  if (!wanted) return 0;
  const paths = report.files.map((_, file) => shortPath(report, file));
  const alike = paths.filter((path) => `/${report.root}${path}`.endsWith(`/${wanted}`));
  return paths.indexOf(paths.includes(wanted) || alike.length !== 1 ? wanted : alike[0]);
}

/**
 * @param {Report} report
 * @param {Place} place
 */
function functionAt(report, place) {
  const key = place.fn;
  if (!key) return undefined;
  return report.byFile[fileAt(report, place)]?.find(
    (fn) =>
      key.startsWith(fn.label) && key.startsWith(nameKey(fn)) && key === functionKey(report, fn),
  );
}
