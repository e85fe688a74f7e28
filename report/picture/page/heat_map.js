// A finding's tensors, cell by cell: where they differ, and what each run had there.

// As in overlay.h. A cell past the end of the tensor is -1.
const [UNSEEN, PADDING, SAME, CLOSE, UNCOUNTED, MISSING, WRONG] = Array(7).keys();
const MOST_LISTED = 12;

function readSamples(columns) {
  return {
    likenesses: numbers(columns.likenesses),
    errors: numbers(columns.errors),
    indices: sums(columns.index_changes),
    eager: words(columns.eager),
    replay: words(columns.replay),
  };
}

// `fault` is the word for what the verdict counts.
function readMap(map, fault) {
  const cells = readSamples(map.cells);
  const wrong = cells.errors.filter((_, i) => cells.likenesses[i] === WRONG);
  const finite = wrong.filter((error) => error < Infinity);
  return {
    ...map,
    ...cells,
    fault,
    wrongRange: finite.length ? [Math.min(...finite), Math.max(...finite)] : null,
    isPooled: map.cell_width * map.cell_height > 1,
    leastSize: wrong.length <= 16 ? 7 : 3,
  };
}

function positionOf(map, index) {
  let rest = map.first + index;
  const position = map.shape.map(() => 0);
  for (let axis = position.length - 1; axis >= 0; axis--) {
    position[axis] = rest % map.shape[axis];
    rest = Math.floor(rest / map.shape[axis]);
  }
  return position;
}

const bracketed = (parts) => `[${parts.join(", ")}]`;

// "[1–3, :, 4]"
function extentText(map) {
  return bracketed(map.extents.map(({ ranges, more, last, count }, axis) => {
    if (count === map.shape[axis] && count > 1) return ":";
    if (more) return `${grouped(count)} of ${ranges[0][0]}–${last}`;
    const parts = ranges.map(([from, to]) => (from === to ? from : `${from}–${to}`));
    return parts.length > 1 && map.shape.length > 1 ? `{${parts.join(", ")}}` : parts.join(", ");
  }));
}

function hatching(context) {
  const tile = Object.assign(make("canvas"), { width: 6, height: 6 });
  const pen = tile.getContext("2d");
  pen.fillStyle = colour("equal");
  for (let i = 0; i < 6; i++) pen.fillRect(i, 5 - i, 1, 1);
  return context.createPattern(tile, "repeat");
}

const HATCHED = "repeating-linear-gradient(135deg, var(--equal) 0 1px, transparent 1px 4px)";

// This and valueFills give a function from a cell to its fill, or to nothing.
function differenceFills(map, context) {
  const [low, high] = (map.wrongRange ?? [1, 1]).map(Math.log);
  const shade = shades("wrong-low", "wrong");
  const plain = [null, hatching(context), ...["blank", "close", "elsewhere", "ink"].map(colour)];
  return (i) => {
    if (map.likenesses[i] !== WRONG) return plain[map.likenesses[i]];
    const share = high > low ? (Math.log(map.errors[i]) - low) / (high - low) : 1;
    return shade(share);
  };
}

// Both runs share a scale, which a few huge values must not flatten.
function valueFills(map, values) {
  const sizes = Float64Array.from([...map.eager, ...map.replay], Math.abs).filter((size) => size > 0);
  const scale = sizes.sort()[Math.floor(sizes.length * 0.95)] ?? 1;
  const [negative, positive, special] = [shades("blank", "negative"), shades("blank", "positive"), colour("ink")];
  return (i) => {
    if (values[i] === "_") return null;
    const value = Number(values[i]);
    if (Number.isNaN(value)) return special;
    return (value < 0 ? negative : positive)(Math.abs(value / scale) || 0);
  };
}

// How the rows or the columns are labelled. Where they stand for several axes, they come in groups
// of `period` cells, one for each index of the outermost that has several, and that is the label.
function rulerOf(map, isRows) {
  const [from, to] = isRows ? [0, map.row_axes] : [map.row_axes, map.shape.length];
  const perCell = isRows ? map.cell_height : map.cell_width;
  const indexOf = (cell) => cell * perCell * (isRows ? map.row_length : 1);
  if (!map.row_axes) {
    const plain = isRows || map.rows === 1;
    return { period: 1, label: (cell) => (plain ? `${map.first + indexOf(cell)}` : `+${indexOf(cell)}`) };
  }
  const axes = [...map.shape.keys()].slice(from, to).filter((axis) => map.shape[axis] > 1);
  const inner = axes.slice(1).reduce((product, axis) => product * map.shape[axis], 1);
  const isAligned = inner % perCell === 0 && (!isRows || map.first % (inner * map.row_length) === 0);
  const inside = axes.slice(1).map((axis) => `axis ${axis}`).join(" and ");
  return {
    period: isAligned ? inner / perCell : 1,
    label: (cell) => String(positionOf(map, indexOf(cell))[axes[0]]),
    title: `axis ${axes[0]}` + (inside && `, with ${inside} inside`),
  };
}

function gridLayout(map, context, width, cellHeight) {
  const [down, across] = [rulerOf(map, true), rulerOf(map, false)];
  const left = Math.ceil(context.measureText(down.label(map.rows - 1)).width) + 18;
  const cellWidth = Math.min((width - left - 12) / map.columns, 64);
  const x = (column) => left + Math.round(column * cellWidth);
  const y = (row) => 12 + Math.round(row * cellHeight);
  return { left, cellWidth, cellHeight, x, y, down, across };
}

// Neighbours in a row that look alike are one rectangle, unless there is a gap between cells.
function stretchesOf(map, fillOf, canJoin) {
  const stretches = [];
  map.likenesses.forEach((likeness, i) => {
    const [fill, last] = [fillOf(i), stretches.at(-1)];
    if (!fill) return;
    const joins = canJoin && i % map.columns && last?.end === i && last.fill === fill && last.likeness === likeness;
    if (joins) last.end++;
    else stretches.push({ begin: i, end: i + 1, fill, likeness });
  });
  return stretches;
}

// The gravest go last and are never too thin to see, however narrow the window.
function paintCells(context, map, grid, fillOf, byGravity) {
  const gap = Math.min(grid.cellWidth, grid.cellHeight) >= 9 ? 1 : 0;
  const stretches = stretchesOf(map, fillOf, !gap);
  if (byGravity) stretches.sort((a, b) => a.likeness - b.likeness);
  for (const { begin, end, fill, likeness } of stretches) {
    const [row, column] = [Math.floor(begin / map.columns), begin % map.columns];
    const least = !byGravity ? 1 : likeness >= MISSING ? map.leastSize : 2;
    const width = Math.max(1, grid.x(column + end - begin) - grid.x(column) - gap);
    const height = Math.max(1, grid.y(row + 1) - grid.y(row) - gap);
    const [wider, taller] = [width, height].map((size) => Math.max(0, least - size));
    context.fillStyle = fill;
    context.fillRect(grid.x(column) - (wider >> 1), grid.y(row) - (taller >> 1),
      width + wider, height + taller);
  }
}

function paintAxes(context, map, grid) {
  const { down, across, cellWidth, cellHeight } = grid;
  const [right, bottom] = [grid.x(map.columns), grid.y(map.rows)];
  const starts = (count, every) => Array.from({ length: Math.ceil(count / every) }, (_, n) => n * every);
  const labelled = (count, { period }, pitch, room) =>
    starts(count, period * roundStep(room / (period * pitch)));

  context.fillStyle = colour("card");
  if (down.period > 1 && down.period * cellHeight >= 12) {
    for (const row of starts(map.rows, down.period)) {
      context.fillRect(grid.left, grid.y(row) - 1, right - grid.left, 2);
    }
  }
  if (across.period > 1 && across.period * cellWidth >= 16) {
    for (const column of starts(map.columns, across.period)) {
      context.fillRect(grid.x(column) - 1, grid.y(0), 1, bottom - grid.y(0));
    }
  }
  for (const row of labelled(map.rows, down, cellHeight, 15)) {
    write(context, down.label(row), grid.left - 14, grid.y(row + down.period / 2), "right");
  }
  const room = context.measureText(across.label(map.columns - 1)).width + 16;
  for (const column of labelled(map.columns, across, cellWidth, room)) {
    const x = grid.x(column + across.period / 2);
    if (x + room / 2 <= right + 20) write(context, across.label(column), x, bottom + 20, "center");
  }
}

function cellOf(map, index) {
  const row = Math.floor(index / map.row_length / map.cell_height);
  return [row, Math.floor((index % map.row_length) / map.cell_width)];
}

// Ticks in the margins and a ring lead the eye to a single cell.
function paintPointers(context, map, grid) {
  context.fillStyle = colour("wrong");
  map.likenesses.forEach((likeness, i) => {
    if (likeness < MISSING) return;
    const [row, column] = [Math.floor(i / map.columns), i % map.columns];
    context.fillRect(grid.left - 9, grid.y(row), 4, Math.max(3, Math.ceil(grid.cellHeight)));
    context.fillRect(grid.x(column), grid.y(map.rows) + 5, Math.max(3, Math.ceil(grid.cellWidth)), 4);
  });
  const [row, column] = cellOf(map, map.worst);
  context.strokeStyle = colour("ink");
  context.lineWidth = 1.5;
  context.beginPath();
  const [width, height] = [grid.cellWidth, grid.cellHeight].map((size) => Math.max(size + 5, 18));
  const [x, y] = [grid.x(column + 0.5), grid.y(row + 0.5)];
  context.roundRect(x - width / 2, y - height / 2, width, height, 9);
  context.stroke();
}

function describeCell(map, i) {
  const error = `error ${map.has_values ? "" : "about "}${errorText(map.errors[i])}`;
  const likeness = [
    "not seen in the replay",
    "padding: only the replay has it",
    "equal",
    `differs slightly: ${error}`,
    `differs, but is not counted: ${error}`,
    "the replay lacks it",
    `${map.fault}: ${error}`,
  ][map.likenesses[i]];
  const value = (run, words) => words[i] !== "_" && `${run} ${words[i]}`;
  return [
    make("b", bracketed(positionOf(map, map.indices[i]))),
    likeness,
    [value(RUNS.eager, map.eager), value(RUNS.replay, map.replay)].filter(Boolean).join(", "),
  ];
}

// Without `values`, it shows the difference.
function gridFigure(map, caption, values) {
  const cellHeight = values ? clamp(110 / map.rows, 1, 18) : clamp(200 / map.rows, 2, 30);
  let grid;
  const canvas = picture(caption, Math.round(map.rows * cellHeight) + 42, (context, width) => {
    grid = gridLayout(map, context, width, cellHeight);
    const fillOf = values ? valueFills(map, values) : differenceFills(map, context);
    paintCells(context, map, grid, fillOf, false);
    paintAxes(context, map, grid);
    if (values) return;
    paintCells(context, map, grid, (i) => map.likenesses[i] >= UNCOUNTED && fillOf(i), true);
    paintPointers(context, map, grid);
  });
  explainOnHover(canvas, (x, y) => {
    const column = Math.floor((x - grid.left) / grid.cellWidth);
    const i = Math.floor((y - grid.y(0)) / cellHeight) * map.columns + column;
    return column >= 0 && column < map.columns && map.likenesses[i] >= 0 && describeCell(map, i);
  });
  return make("figure", values && make("figcaption", caption), canvas);
}

function mapLegend(map) {
  const has = (likeness) => map.likenesses.includes(likeness);
  const ends = [...new Set((map.wrongRange ?? []).map(errorText))];
  const graded = "linear-gradient(90deg, var(--wrong-low), var(--wrong))";
  return legend([
    has(WRONG) && [ends.length > 1 ? graded : "var(--wrong)",
      ends.length ? `${map.fault}, error ${ends.join(" to ")}` : map.fault],
    has(MISSING) && ["var(--ink)", "the replay lacks it"],
    has(UNCOUNTED) && ["var(--elsewhere)", "differs, but is not counted"],
    has(CLOSE) && ["var(--close)", "differs slightly"],
    has(SAME) && ["var(--blank)", "equal"],
    has(UNSEEN) && ["none", "blank: not seen in the replay"],
    has(PADDING) && [HATCHED, "padding: only the replay has it"],
  ]);
}

// A few numbers say more than a few coloured cells.
function numberTable(map) {
  const cells = [...map.likenesses.keys()].filter((i) => map.likenesses[i] >= 0);
  const row = (run, values) => make("tr", make("th", run), cells.map((i) =>
    make(map.likenesses[i] >= MISSING ? "td.differs" : "td", values[i] === "_" ? "–" : values[i])));
  const heading = (i) => make("th", bracketed(positionOf(map, map.indices[i])),
    map.likenesses[i] === PADDING && " padding");
  return make("div.scrolls", make("table.numbers",
    make("tr", make("th"), cells.map(heading)), row(RUNS.eager, map.eager), row(RUNS.replay, map.replay)));
}

function axesNote(map) {
  return [
    map.row_axes
      ? `Down: ${rulerOf(map, true).title}. Across: ${rulerOf(map, false).title}. `
      : map.rows > 1 && `In lines of ${grouped(map.row_length)} elements. `,
    map.cropped && `These are the first ${grouped(map.elements)}; the allocation goes on. `,
    map.isPooled && `A cell shows the worst of ${grouped(map.cell_width * map.cell_height)} elements. `,
    map.has_values
      ? "The ring marks the largest relative error, whose neighbourhood is listed below."
      : "Only digests were kept, so a whole chunk shares one estimate.",
  ];
}

function tensorPart(title, map, remark) {
  const [eager, replay] = [map.eager_shape, map.replay_shape].map(bracketed);
  const shape = !map.has_shape ? ", of unknown shape"
    : eager === replay || !map.eager_shape.length || !map.replay_shape.length
      ? " " + bracketed(map.shape) : ` ${eager}, and ${replay} in the replay`;
  const summary = make("p", map.count,
    map.extents[0].count > 0 && [", within ", make("b.name", extentText(map))], ". ", remark);
  const heading = make("h3", `${title}: ${map.dtype}${shape}`);
  if (map.has_values && map.elements <= MOST_LISTED) {
    return make("div.tensor", heading, summary, numberTable(map));
  }
  const values = (run) => gridFigure(map, `The ${RUNS[run]} run's values (blue below zero, brown above)`, map[run]);
  return make("div.tensor", heading, summary,
    gridFigure(map, `${title}: ${map.count}`),
    mapLegend(map),
    make("p.faint", axesNote(map)),
    map.has_values && numberTable({ ...map, ...readSamples(map.near) }),
    map.has_values && make("div.pair", values("eager"), values("replay")));
}

function heatMapSection(finding, process, number) {
  const lead = process.findings.length > 1 ? `Finding ${number}: where` : "Where";
  const victim = victimOf(finding);
  const output = finding.output &&
    readMap(finding.output, process.answer.verdict === "diverged" ? "wrong" : "differs");
  return section(`tensors-${number}`,
    make("h2", `${lead} the values differ`),
    make("p.faint", "At ", nameOf(victim), `, ${momentText(victim)}.`),
    output
      ? tensorPart("Its output", output, output.likenesses.includes(UNCOUNTED) &&
        "Only what the eager operation wrote is counted.")
      : make("p", "The recordings hold too little of its output to draw it."),
    finding.input && !data.of_probes && tensorPart(finding.in_place ? "A buffer that it writes, beforehand" : "Its input",
      readMap(finding.input, "differs"), finding.input_is_leftover &&
        "The eager run's kernels never wrote those, so they are padding or leftovers."));
}
