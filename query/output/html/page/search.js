// What the words of a search find.

/** @param {string} search */
function searchWords(search) {
  return search.split(/\s+/).filter(Boolean);
}

/**
 * Matches the word as it is, in any case.
 * @param {string} word
 */
function wordPattern(word) {
  return new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
}

/**
 * A word is looked for in a file's own name. Only one with a slash looks at its directories.
 * @param {Report} report
 * @param {string} word
 * @returns {boolean[]} for each file
 */
function filesMatching(report, word) {
  const pattern = wordPattern(word);
  return report.files.map(({ path }, file) => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    return pattern.test(word.includes("/") && file ? `/${shortPath(report, file)}` : name);
  });
}

/**
 * The functions at a place as compilers write it, such as "http.c:79" or "src/http.c:79:5".
 * @param {Report} report
 * @param {string} word
 * @returns {?Fn[]} null if the word is no such place
 */
function functionsAtPlace(report, word) {
  const [, path, line] = word.match(/^(?:\.\/)?([^:]+):(\d+)(?::\d*)*$/) ?? [];
  if (!path) return null;
  const ending = path.startsWith("/") ? path : `/${path}`;
  return report.byFile.flatMap((functions, file) => {
    if (!`/${report.files[file].path}`.endsWith(ending)) return [];
    const before = functions.filter((fn) => fn.line && fn.line <= Number(line));
    const around = before.filter((fn) => fn.lastLine >= Number(line));
    const nearest = before.reduce((most, fn) => Math.max(most, fn.line), 0);
    return around.length ? around : before.filter((fn) => fn.line === nearest);
  });
}

/**
 * A plain word is part of a name. One with a dot or a slash may also be part of a path.
 * @param {Report} report
 * @param {string} word
 * @returns {(fn: Fn) => boolean}
 */
function functionTest(report, word) {
  const placed = new Set(functionsAtPlace(report, word));
  const inFile = /[./]/.test(word) ? filesMatching(report, word) : [];
  const pattern = wordPattern(word);
  return (fn) =>
    inFile[fn.file] || placed.has(fn) || pattern.test(fn.label) || pattern.test(fn.name);
}

/** A search field whose text is one key of the place. */
class SearchField {
  /**
   * @param {string} id
   * @param {"search" | "files" | "groups"} key
   * @param {VirtualList<any>} list takes over at Enter or the down arrow
   */
  constructor(id, key, list) {
    this.input = /** @type {HTMLInputElement} */ (byId(id));
    this.key = key;
    /** @type {?string} */
    this.text = null;
    const submit = () => navigate({ [key]: this.input.value }, "replace");
    let pending = 0;
    // Keys typed while a search of a long list runs are answered by one more, not one each.
    this.input.addEventListener("input", () => {
      clearTimeout(pending);
      pending = setTimeout(submit);
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      submit();
      list.element.focus();
      list.press(event);
    });
  }

  /**
   * @param {Place} place
   * @returns {boolean} whether the search has changed
   */
  follow(place) {
    const text = place[this.key] ?? "";
    if (text === this.text) return false;
    this.text = text;
    if (this.input.value !== text) this.input.value = text;
    return true;
  }

  words() {
    return searchWords(this.text ?? "");
  }
}
