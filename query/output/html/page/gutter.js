// What stands left of a line of source: the functions that it declares, its number and its status.

/** @param {Line} line */
function ranInPart({ status, blocks, blocksRan }) {
  return status === RAN && blocksRan > 0 && blocksRan < blocks;
}

/**
 * One mark for all the functions of a line, such as a template's instances.
 * @param {Report} report
 * @param {Fn[]} functions
 */
function functionMark(report, functions) {
  const tally = new Tally(functions);
  const [shares, status] = [tally.functions, tally.status()];
  const first = functions.find((fn) => fn.status === status) ?? functions[0];
  const open = () => navigate(placeOfFunction(report, first));
  const mark = button(`.mark.${STATUSES[status].name}`, open, statusBadge(status));
  if (functions.length > 1)
    mark.append(make("span.muted", `${shares[status]}/${functions.length}`));
  mark.title = `${visible(first.label)}: ${describeShares(shares)}`;
  return mark;
}

/** @param {Line | undefined} line */
function lineMark(line) {
  if (!line) return make("span.line-mark");
  const { name, sign, meaning } = STATUSES[line.status];
  const { blocks, blocksRan } = line;
  const partial = ranInPart(line);
  const text = partial ? `${blocksRan}/${blocks}` : sign;
  const mark = make(`span.line-mark.${partial ? "partial" : name}`);
  mark.dataset.sign = text;
  mark.title = partial
    ? `Ran in part: ${blocksRan} of its ${blocks} blocks of machine code ran.`
    : `${name}: ${meaning}`;
  return mark;
}

/**
 * @param {Report} report
 * @param {number} number 0 if it is not known
 * @param {Fn[] | undefined} functions
 * @param {Line | undefined} line
 */
function gutterOf(report, number, functions, line) {
  const label = make("span.line-number");
  label.dataset.line = number ? String(number) : "";
  const declared = functions ? functionMark(report, functions) : "";
  return make("span.gutter", declared, label, lineMark(line));
}

/**
 * How many lines have each mark, which is also the key to the marks.
 * @param {Line[]} lines
 */
function lineLegend(lines) {
  const whole = lines.filter((line) => !ranInPart(line));
  const entries = STATUSES.map(({ name, sign }, status) => ({
    style: name,
    sign,
    words: name,
    count: whole.filter((line) => line.status === status).length,
  }));
  const count = lines.length - whole.length;
  entries.splice(1, 0, { style: "partial", sign: "1/2", words: "ran in part", count });
  return entries.flatMap(({ style, sign, words, count }) => {
    const mark = make(`span.line-mark.${style}`);
    mark.dataset.sign = sign;
    return count ? [make("span.key", mark, `${figureCount(count)} ${words}`)] : [];
  });
}
