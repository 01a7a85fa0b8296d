// Colours source code a passage at a time, so that a huge file costs no more than what is in view.

const LINES_IN_PASSAGE = 100;

const KEYWORDS = `as auto bool break case catch char class const constexpr continue default defer
  delete do double else enum explicit extern false float fn for friend func goto if impl import
  inline int let long loop match mod mut namespace new noexcept nullptr operator override package
  private protected pub public return self short signed sizeof static struct switch template this
  throw trait true try typedef typename union unsafe unsigned use using var virtual void volatile
  where while`;

/** A comment, or a literal. The second group is the end of a block comment. */
const QUOTED = /(\/\/.*|\/\*[^]*?(?:(\*\/)|$))|("(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])')/g;

/** Those, or a keyword of C, C++, Rust or Go. */
const TOKEN = new RegExp(
  String.raw`${QUOTED.source}|#[a-z]+\b|\b(?:${KEYWORDS.replace(/\s+/g, "|")})\b`,
  "g",
);

/**
 * @typedef {object} Passage
 * @property {number} first the number of its first line
 * @property {number} count of lines
 * @property {string} text
 * @property {string} opening "/*" if it starts inside a comment, else ""
 */

/**
 * @param {string} source
 * @param {Set<number>} breaks lines at which a passage must begin
 */
function passagesOf(source, breaks) {
  const lines = source.replace(/^\ufeff/, "").split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  /** @type {Passage[]} */
  const passages = [];
  let opening = "";
  for (let first = 1, count = 0; first <= lines.length; first += count) {
    const most = Math.min(LINES_IN_PASSAGE, lines.length + 1 - first);
    for (count = 1; count < most && !breaks.has(first + count); ) count++;
    const text = lines.slice(first - 1, first - 1 + count).join("\n");
    passages.push({ first, count, text, opening });
    const [last, , end] = [...(opening + text).matchAll(QUOTED)].at(-1) ?? [""];
    opening = last.startsWith("/*") && !end ? "/*" : "";
  }
  return passages;
}

/** @param {string} line */
function visibleCode(line) {
  return line.split("\t").map(visible).join("\t");
}

/**
 * @param {Passage} passage
 * @returns {Node[][]} the content of each line
 */
function highlight({ text, opening }) {
  const source = opening + text;
  /** @type {Node[][]} */
  const lines = [[]];
  let done = opening.length;
  const addUpTo = (/** @type {number} */ end, /** @type {string} */ kind) => {
    for (const [index, piece] of source.slice(done, end).split("\n").entries()) {
      if (index) lines.push([]);
      const node = new Text(visibleCode(piece));
      if (piece) lines[lines.length - 1].push(kind ? make(`span.${kind}`, node) : node);
    }
    done = Math.max(done, end);
  };
  for (const { 0: token, 1: comment, 3: literal, index = 0 } of source.matchAll(TOKEN)) {
    addUpTo(index, "");
    addUpTo(index + token.length, comment ? "comment" : literal ? "literal" : "keyword");
  }
  addUpTo(source.length, "");
  return lines;
}
