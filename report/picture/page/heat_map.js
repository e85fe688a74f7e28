// A finding's tensors, cell by cell: where they differ, and what each run had there.

// As in overlay.h. A cell past the end of the tensor is -1.
const [UNSEEN, PADDING, SAME, CLOSE, ELSEWHERE, MISSING, WRONG] = Array(7).keys();
const MOST_LISTED = 12;

function readMap(map) {
  const errors = numbers(map.errors);
  const likenesses = numbers(map.likenesses);
  const finite = errors.filter((error, i) => likenesses[i] === WRONG && error < Infinity);
  return {
    ...map,
    errors,
    likenesses,
    indices: sums(map.index_changes),
    eager: words(map.eager),
    replay: words(map.replay),
    wrongRange: finite.length ? [Math.min(...finite), Math.max(...finite)] : null,
    isPooled: map.cell_width * map.cell_height > 1,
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
    return parts.length > 1 ? `{${parts.join(" ")}}` : parts[0];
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
  const [weak, strong] = [colour("wrong-low"), colour("wrong")];
  const plain = [null, hatching(context), ...["blank", "close", "elsewhere", "ink"].map(colour)];
  return (i) => {
    if (map.likenesses[i] !== WRONG) return plain[map.likenesses[i]];
    const share = high > low ? (Math.log(map.errors[i]) - low) / (high - low) : 1;
    return blend(weak, strong, clamp(share, 0, 1));
  };
}

// Both runs share a scale, which a few huge values must not flatten.
function valueFills(map, values) {
  const sizes = [...map.eager, ...map.replay].map((word) => Math.abs(word)).filter((size) => size > 0);
  const scale = sizes.sort((a, b) => a - b)[Math.floor(sizes.length * 0.95)] ?? 1;
  const [zero, negative, positive, special] = ["blank", "negative", "positive", "ink"].map(colour);
  return (i) => {
    if (values[i] === "_") return null;
    const value = Number(values[i]);
    if (Number.isNaN(value)) return special;
    return blend(zero, value < 0 ? negative : positive, Math.min(1, Math.abs(value) / scale));
  };
}

function gridLayout(map, context, width, cellHeight) {
  const rowLabel = (row) => {
    const index = row * map.cell_height * map.row_length;
    const position = positionOf(map, index);
    return map.row_axes ? position.slice(0, map.row_axes).join(", ") : String(map.first + index);
  };
  const left = Math.ceil(context.measureText(rowLabel(map.rows - 1)).width) + 18;
  const cellWidth = Math.min((width - left - 8) / map.columns, 64);
  const x = (column) => left + Math.round(column * cellWidth);
  const y = (row) => 8 + Math.round(row * cellHeight);
  return { left, cellWidth, cellHeight, x, y, rowLabel };
}

// The gravest go last and are never too thin to see, however narrow the window.
function paintCells(context, map, grid, fillOf, byGravity) {
  const gap = Math.min(grid.cellWidth, grid.cellHeight) >= 9 ? 1 : 0;
  const order = [...map.likenesses.keys()];
  if (byGravity) order.sort((a, b) => map.likenesses[a] - map.likenesses[b]);
  for (const i of order) {
    const fill = fillOf(i);
    if (!fill) continue;
    const [row, column] = [Math.floor(i / map.columns), i % map.columns];
    const least = byGravity && map.likenesses[i] >= ELSEWHERE ? 3 : 1;
    context.fillStyle = fill;
    context.fillRect(grid.x(column), grid.y(row),
      Math.max(least, grid.x(column + 1) - grid.x(column) - gap),
      Math.max(least, grid.y(row + 1) - grid.y(row) - gap));
  }
}

// How many lines of `length` elements make one index of the outermost axis that has several.
function outerPeriod(axes) {
  const inner = axes.slice(axes.findIndex((length) => length > 1) + 1);
  return inner.reduce((product, length) => product * length, 1);
}

function labelEvery(period, pitch, room) {
  return period * roundStep(room / (period * pitch));
}

function paintAxes(context, map, grid) {
  const rowAxes = map.shape.slice(0, map.row_axes);
  const columnAxes = map.row_axes ? map.shape.slice(map.row_axes) : [map.row_length];
  const periodIn = (axes, cell) => (outerPeriod(axes) % cell ? 1 : outerPeriod(axes) / cell);
  const rowPeriod = periodIn(rowAxes, map.cell_height);
  const columnPeriod = periodIn(columnAxes, map.cell_width);
  const [right, bottom] = [grid.x(map.columns), grid.y(map.rows)];

  context.fillStyle = colour("card");
  for (let row = rowPeriod; rowPeriod > 1 && rowPeriod * grid.cellHeight >= 12 && row < map.rows; row += rowPeriod) {
    context.fillRect(grid.left, grid.y(row) - 1, right - grid.left, 2);
  }
  const columnRoom = columnPeriod * grid.cellWidth;
  for (let column = columnPeriod; columnPeriod > 1 && columnRoom >= 16 && column < map.columns; column += columnPeriod) {
    context.fillRect(grid.x(column) - 1, grid.y(0), 1, bottom - grid.y(0));
  }
  for (let row = 0; row < map.rows; row += labelEvery(rowPeriod, grid.cellHeight, 15)) {
    write(context, grid.rowLabel(row), grid.left - 12, grid.y(row) + Math.max(grid.cellHeight, 6) / 2, "right");
  }
  const columnLabel = (column) => {
    const index = column * map.cell_width;
    return map.row_axes ? positionOf(map, index).slice(map.row_axes).join(", ") : `+${index}`;
  };
  const room = context.measureText(columnLabel(map.columns - 1)).width + 14;
  for (let column = 0; column < map.columns; column += labelEvery(columnPeriod, grid.cellWidth, room)) {
    if (grid.cellWidth >= room) write(context, columnLabel(column), grid.x(column + 0.5), bottom + 18, "center");
    else if (grid.x(column) + room - 14 <= right + 8) write(context, columnLabel(column), grid.x(column), bottom + 18, "left");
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
    context.fillRect(grid.left - 7, grid.y(row), 4, Math.max(3, Math.ceil(grid.cellHeight)));
    context.fillRect(grid.x(column), grid.y(map.rows) + 3, Math.max(3, Math.ceil(grid.cellWidth)), 4);
  });
  const [row, column] = cellOf(map, map.worst);
  context.strokeStyle = colour("ink");
  context.lineWidth = 1.5;
  context.beginPath();
  context.roundRect(grid.x(column) - 4, grid.y(row) - 4,
    Math.max(3, grid.cellWidth) + 7, Math.max(3, grid.cellHeight) + 7, 6);
  context.stroke();
}

function describeCell(map, i) {
  const error = `error ${map.has_values ? "" : "about "}${errorText(map.errors[i])}`;
  const likeness = [
    "not seen in the replay",
    "padding: only the replay has it",
    "equal",
    `${error}, which is not counted as wrong`,
    `${error}, outside what was compared`,
    "the replay lacks it",
    `wrong: ${error}`,
  ][map.likenesses[i]];
  const value = (run, words) => words[i] !== "_" && `${run} ${words[i]}`;
  return [
    make("b", bracketed(positionOf(map, map.indices[i]))),
    likeness,
    [value("eager", map.eager), value("replay", map.replay)].filter(Boolean).join(", "),
  ];
}

// Without `values`, it shows the difference.
function gridFigure(map, caption, values) {
  const cellHeight = values ? clamp(110 / map.rows, 1, 18) : clamp(200 / map.rows, 2, 30);
  let grid;
  const canvas = picture(caption, Math.round(map.rows * cellHeight) + 36, (context, width) => {
    grid = gridLayout(map, context, width, cellHeight);
    const fillOf = values ? valueFills(map, values) : differenceFills(map, context);
    paintCells(context, map, grid, fillOf, !values);
    paintAxes(context, map, grid);
    if (values) return;
    paintCells(context, map, grid, (i) => map.likenesses[i] >= ELSEWHERE && fillOf(i), true);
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
      ends.length ? `wrong, by ${ends.join(" to ")}` : "wrong"],
    has(MISSING) && ["var(--ink)", "the replay lacks it"],
    has(ELSEWHERE) && ["var(--elsewhere)", "differs too, outside what was compared"],
    has(CLOSE) && ["var(--close)", "within rounding"],
    has(SAME) && ["var(--blank)", "equal"],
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
    make("tr", make("th"), cells.map(heading)), row("eager", map.eager), row("replay", map.replay)));
}

function axesNote(map) {
  const named = (from, to) => (to - from > 1 ? `axes ${from}–${to - 1}` : `axis ${from}`);
  return [
    map.row_axes
      ? `Down: ${named(0, map.row_axes)}. Across: ${named(map.row_axes, map.shape.length)}. `
      : map.rows > 1 && `In lines of ${grouped(map.row_length)} elements. `,
    map.cropped && `These are the first ${grouped(map.elements)}; the allocation goes on. `,
    map.isPooled && `A cell shows the worst of ${grouped(map.cell_width * map.cell_height)} elements. `,
    map.has_values
      ? "The ring marks the largest relative error."
      : "Only digests were kept, so a whole chunk shares one estimate.",
  ];
}

function tensorPart(title, described) {
  const map = readMap(described);
  const [eager, replay] = [map.eager_shape, map.replay_shape].map(bracketed);
  const shape = !map.has_shape ? ", of unknown shape"
    : eager === replay || !map.eager_shape.length || !map.replay_shape.length
      ? " " + bracketed(map.shape) : ` ${eager}, and ${replay} in the replay`;
  const summary = make("p", map.count,
    map.extents[0].count > 0 && [", within ", make("b.name", extentText(map))], ".");
  const heading = make("h3", `${title}: ${map.dtype}${shape}`);
  if (map.has_values && map.elements <= MOST_LISTED) {
    return make("div.tensor", heading, summary, numberTable(map));
  }
  const values = "values (blue below zero, brown above)";
  return make("div.tensor", heading, summary,
    gridFigure(map, `${title}: ${map.count}`),
    mapLegend(map),
    make("p.faint", axesNote(map)),
    map.has_values && make("div.pair",
      gridFigure(map, `Eager ${values}`, map.eager), gridFigure(map, `Replay ${values}`, map.replay)));
}

function heatMapSection(finding, process, number) {
  const lead = process.findings.length > 1 ? `Finding ${number}: where` : "Where";
  const input = finding.in_place ? "What that buffer held before" : "Its input";
  return section(`tensors-${number}`,
    make("h2", `${lead} the values differ`),
    make("p.faint", "At ", nameOf(victimOf(finding)), `, ${momentText(victimOf(finding))}.`),
    finding.output ? tensorPart("Its output", finding.output)
      : make("p", "The recordings hold too little of its output to draw it."),
    finding.input && tensorPart(input, finding.input));
}
