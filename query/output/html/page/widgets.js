// What the views are made of. Text from the report only ever becomes text nodes.

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the part "${id}" is missing`);
  return found;
}

/**
 * @param {string} tag with any classes after dots: "span.muted"
 * @param {...(Node | string)} children
 */
function make(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return element;
}

/**
 * @param {string} classes such as ".link"
 * @param {() => void} press
 * @param {...(Node | string)} children
 */
function button(classes, press, ...children) {
  const element = make(`button${classes}`, ...children);
  element.addEventListener("click", press);
  return element;
}

/**
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
function plainTable(headings, rows) {
  return make(
    "table",
    make("thead", make("tr", ...headings.map((heading) => make("th", heading)))),
    make("tbody", ...rows.map((row) => make("tr", ...row.map((cell) => make("td", cell))))),
  );
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");

/** @param {number} count */
function figureCount(count) {
  return COUNT_FORMAT.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${figureCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function figureScaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} bytes */
function figureBytes(bytes) {
  return figureScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
}

/**
 * Time, or a count of the event that the profile sampled.
 * @param {Report} report
 * @param {number} weight
 */
function figureWeight(report, weight) {
  return report.measure?.isTime
    ? figureScaled(weight, 1000, ["ns", "µs", "ms", "s"])
    : figureCount(weight);
}

/**
 * The part that ran. Rounding never turns "nearly all" into "all".
 * @param {number[]} shares
 */
function figurePercent(shares) {
  const percent = (100 * shares[RAN]) / sum(shares);
  if (Number.isNaN(percent)) return "–";
  return percent < 100 ? `${Math.min(percent, 99.9).toFixed(1)}%` : "100%";
}

/** @param {number} status */
function statusSign(status) {
  const sign = make(`span.sign.${STATUSES[status].name}`, STATUSES[status].sign);
  sign.setAttribute("aria-hidden", "true");
  return sign;
}

/** @param {number} status */
function statusBadge(status) {
  const word = make("span.word", STATUSES[status].name);
  return make(`span.badge.${STATUSES[status].name}`, statusSign(status), word);
}

/**
 * "3 ran, 1 never-ran"
 * @param {number[]} shares
 */
function describeShares(shares) {
  return STATUSES.flatMap(({ name }, status) =>
    shares[status] ? [`${figureCount(shares[status])} ${name}`] : [],
  ).join(", ");
}

/** @param {number[]} shares */
function statusBar(shares) {
  const bar = make("span.bar");
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", describeShares(shares));
  shares.forEach((share, status) => {
    if (!share) return;
    const part = bar.appendChild(make(`span.fill.${STATUSES[status].name}`));
    part.style.flexGrow = String(share);
  });
  return bar;
}

/**
 * A label without its scope. A closure's own name says nothing, so it keeps its function's.
 * @param {string} label
 */
function ownPart(label) {
  const parts = label.split("::");
  return parts.slice(/^(operator\(\)|\{)/.test(parts[parts.length - 1]) ? -2 : -1).join("::");
}

/**
 * @param {string} scope is cut at its start
 * @param {string} own
 * @param {string} rest
 */
function partedName(scope, own, rest = "") {
  const parts = [make("span.scope", make("bdi", scope)), make("b", own), make("span.rest", rest)];
  return make("span.name.parted", ...parts);
}

/**
 * A name that is quick to scan: the function's own part stands out from its scope, and a template's
 * arguments, often hundreds of characters, come last.
 * @param {Pick<Fn, "name" | "signature" | "label">} fn
 */
function functionName({ name, signature, label }) {
  const own = ownPart(label);
  const rest = signature.startsWith(label)
    ? signature.slice(label.length)
    : `\u2003${signature.slice(Math.max(signature.indexOf("<"), 0))}`;
  const element = partedName(label.slice(0, label.length - own.length), own, rest.slice(0, 400));
  element.title = visible(name.slice(0, 1000));
  return element;
}

/**
 * A path's last part, and then its directories, which tell files of one name apart.
 * @param {string} path
 * @param {string} whole for the tooltip
 */
function fileName(path, whole = path) {
  const split = path.slice(0, -1).lastIndexOf("/") + 1;
  const directory = make("span.scope.directory", make("bdi", path.slice(0, split)));
  const element = make("span.name.parted", make("b", path.slice(split)), directory);
  element.title = visible(whole);
  return element;
}

/**
 * How much of a directory or a file ran, as cells of a list.
 * @param {number[]} shares
 */
function shareCells(shares) {
  return [statusBar(shares), make("span.number.percent", figurePercent(shares))];
}
