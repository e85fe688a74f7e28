// The error of each operation of the replay run, on a log scale.

// As in standing.h and series.c.
const [NOT_REACHED, UNPAIRED, NO_OUTPUT, UNCHECKED, EQUAL, ROUNDING, DIFFERS] = Array(7).keys();
const [IN_GRAPH, PARTLY] = [1, 2];

// From the top. Infinity and zero have a line of their own, outside the scale.
const CHART = { left: 48, right: 10, marks: 10, infinity: 38, top: 60, bottom: 196, zero: 218 };
Object.assign(CHART, { strip: 230, axis: 250, height: 260 });

function readSeries(process) {
  const { series, answer, findings } = process;
  const points = {
    ...series,
    ids: sums(series.id_changes),
    steps: sums(series.step_changes),
    replays: sums(series.replay_changes),
  };
  for (const key of ["captions", "standings", "flags", "errors"]) points[key] = numbers(series[key]);
  const victims = findings.map((finding) => victimOf(finding).id);
  // A difference that comes before the first finding was examined, and not blamed.
  points.wrongFrom = answer.verdict === "diverged" ? Math.min(...victims) : Infinity;
  points.reached = points.standings.findLastIndex((standing) => standing !== NOT_REACHED) + 1;
  points.decades = decadesOf(points.errors);
  return points;
}

function decadesOf(errors) {
  let [low, high] = [-8, 0];
  for (const error of errors) {
    if (error > 0 && error < Infinity) {
      low = Math.min(low, Math.floor(Math.log10(error)));
      high = Math.max(high, Math.ceil(Math.log10(error)));
    }
  }
  return [Math.max(low, -18), Math.min(high, 8)];
}

function heightOf(points, error) {
  if (error === 0) return CHART.zero;
  if (error === Infinity) return CHART.infinity;
  const [low, high] = points.decades;
  const share = (clamp(Math.log10(error), low, high) - low) / (high - low);
  return CHART.bottom - share * (CHART.bottom - CHART.top);
}

function toneOf(points, i) {
  if (points.standings[i] !== DIFFERS) return points.standings[i] === EQUAL ? "equal" : "rounding";
  return points.ids[i] >= points.wrongFrom ? "wrong" : "doubt";
}

function marksOf({ findings, answer }) {
  const first = answer.verdict === "diverged" ? "first wrong" : "runs part";
  const marks = findings.map((finding, n) => ({
    id: victimOf(finding).id,
    label: n ? `finding ${n + 1}` : first,
    tone: answer.verdict === "diverged" ? "wrong" : "doubt",
  }));
  for (const stop of findings.flatMap((finding) => finding.stops)) {
    const isMarked = marks.some(({ id }) => id === stop.id);
    if (stop.role === "origin" && !stop.is_eager && !isMarked && !data.of_probes) {
      marks.push({ id: stop.id, label: "origin", tone: "doubt" });
    }
  }
  for (const hazard of hazardsOf(answer).slice(0, 50)) {
    if (hazard.id && hazard.run !== "eager") {
      marks.push({ id: hazard.id, label: "hazard", tone: "doubt" });
    }
  }
  return marks;
}

// The points [begin, end), spread over a canvas of this width.
function chartView(points, [begin, end], width) {
  const room = width - CHART.left - CHART.right;
  const pitch = room / (end - begin);
  const indexOfId = (id) => Math.floor((id - 1) / points.group);
  const x = (i) => CHART.left + (i - begin + 0.5) * pitch;
  const indexAt = (at) => clamp(begin + Math.floor((at - CHART.left) / pitch), begin, end - 1);
  return { begin, end, room, pitch, x, indexAt, indexOfId };
}

function paintScale(context, points, view) {
  const [low, high] = points.decades;
  const lines = [[CHART.infinity, "∞"], [CHART.zero, "equal"]];
  const every = Math.ceil((high - low) / 6);
  for (let power = Math.ceil(low / every) * every; power <= high; power += every) {
    lines.push([heightOf(points, 10 ** power), power ? `1e${power}` : "1"]);
  }
  for (const [y, label] of lines) {
    context.fillStyle = colour("line");
    context.fillRect(CHART.left, Math.round(y), view.room, 1);
    write(context, label, CHART.left - 6, y, "right");
  }
}

function paintSteps(context, points, view) {
  const every = roundStep(((points.steps[view.end - 1] - points.steps[view.begin]) * 50) / view.room);
  const stretchOf = (i) => Math.floor(points.steps[i] / every);
  let free = 0;
  for (let i = view.begin; i < view.end; i++) {
    const x = view.x(i) - view.pitch / 2;
    if (x < free || (i > view.begin && stretchOf(i) === stretchOf(i - 1))) continue;
    const label = `step ${points.steps[i]}`;
    free = x + context.measureText(label).width + 18;
    if (free - 14 > CHART.left + view.room + CHART.right) break;
    context.fillStyle = colour("faint");
    context.fillRect(Math.round(x), CHART.axis - 10, 1, 16);
    write(context, label, x + 4, CHART.axis, "left");
  }
}

// Graph launches are bands behind the points. What was not checked is a strip below them.
function paintBackground(context, points, view) {
  const band = (tone, top, height, holds) => {
    context.fillStyle = colour(tone);
    for (let i = view.begin, painted = 0; i < view.end; i++) {
      const left = Math.round(view.x(i) - view.pitch / 2);
      const right = Math.max(left + 1, Math.round(view.x(i) + view.pitch / 2));
      if (right <= painted || !holds(i)) continue;
      context.fillRect(left, top, right - left, height);
      painted = right;
    }
  };
  const top = CHART.infinity - 10;
  band("wash", top, CHART.zero + 8 - top, (i) => points.flags[i] & IN_GRAPH && i < points.reached);
  band("line", CHART.strip, 6, (i) => points.standings[i] === UNPAIRED);
  band("close", CHART.strip, 6, (i) => points.flags[i] & PARTLY);
  band("elsewhere", CHART.strip, 6, (i) => points.standings[i] === UNCHECKED);

  const edge = Math.max(CHART.left, view.x(points.reached) - view.pitch / 2);
  const rest = CHART.left + view.room - edge;
  const label = "the comparison had stopped";
  if (rest > context.measureText(label).width + 16) {
    write(context, label, edge + rest / 2, (CHART.top + CHART.infinity) / 2, "center");
  }
}

// Each pixel is drawn once for each tone, so that a long run costs little more than a short one.
function paintPoints(context, points, view) {
  const radius = clamp(view.pitch / 2, 1.7, 3.5);
  const spots = { equal: new Map(), rounding: new Map(), doubt: new Map(), wrong: new Map() };
  for (let i = view.begin; i < view.end; i++) {
    if (points.standings[i] < EQUAL) continue;
    const [x, y] = [view.x(i), heightOf(points, points.errors[i])];
    spots[toneOf(points, i)].set(Math.round(x / 2) * 512 + Math.round(y / 2), [x, y]);
  }
  for (const [tone, each] of Object.entries(spots)) {
    const size = tone === "wrong" ? radius + 0.6 : radius;
    context.fillStyle = colour(tone);
    for (const [x, y] of each.values()) {
      context.beginPath();
      context.arc(x, y, size, 0, 2 * Math.PI);
      context.fill();
    }
  }
}

// A label goes on whichever side of its line is free, and is left out if neither is.
function paintMarks(context, marks, view) {
  const taken = [[-Infinity, 0], [CHART.left + view.room + CHART.right, Infinity]];
  const lines = new Set();
  for (const { id, label, tone } of marks) {
    const i = view.indexOfId(id);
    if (i < view.begin || i >= view.end) continue;
    const x = Math.round(view.x(i));
    const width = context.measureText(label).width + 8;
    const isFree = (left) => taken.every(([from, to]) => left + width <= from || left >= to);
    const left = [x, x - width].find(isFree);
    const top = left === undefined ? CHART.marks + 12 : 2;
    context.fillStyle = colour(tone);
    if (!lines.has(x)) context.fillRect(x, top, 1, CHART.zero + 6 - top);
    lines.add(x);
    if (left === undefined) continue;
    taken.push([left, left + width]);
    write(context, label, left + 4, CHART.marks, "left", tone);
  }
}

function describePoint(points, i) {
  const error = errorText(points.errors[i]);
  const outcome = [
    "not reached: the comparison had stopped",
    "no counterpart to compare with, as with a warm-up",
    "no output to compare",
    "not checked",
    "equal",
    `error ${error}, which is rounding`,
    `error ${error}, ${toneOf(points, i) === "wrong" ? "wrong" : "beyond rounding"}`,
  ][points.standings[i]];
  const moment = { step: points.steps[i], replay: points.replays[i] };
  return [
    make("b.name", points.names[points.captions[i]]),
    outcome + (points.flags[i] & PARTLY ? " (partly compared)" : ""),
    make("span.faint", points.places[points.captions[i]]),
    make("span.faint", `operation ${points.ids[i]}, `,
      momentText({ ...moment, in_graph: points.flags[i] & IN_GRAPH })),
  ];
}

function nearestPoint(points, view, x, y) {
  let [nearest, least] = [view.indexAt(x), 30];
  for (let i = view.indexAt(x - 8); i <= view.indexAt(x + 8); i++) {
    const distance = Math.hypot(view.x(i) - x, heightOf(points, points.errors[i]) - y);
    if (points.standings[i] >= EQUAL && distance < least) [nearest, least] = [i, distance];
  }
  return nearest;
}

function zoomsOf(points, marks) {
  const count = points.ids.length;
  const around = (first, last, margin) => [Math.max(0, first - margin), Math.min(count, last + margin)];
  const compared = around(0, points.reached, Math.ceil(points.reached / 10));
  const zooms = [["Whole run", [0, count]]];
  if (compared[1] < count) zooms.unshift(["Compared part", compared]);
  if (marks.length && count > 150) {
    const at = Math.floor((marks[0].id - 1) / points.group);
    zooms.push(["Close up", around(at, at, 60)]);
  }
  return zooms;
}

function chartLegend(points, verdict) {
  const tones = new Set(points.standings.map((standing, i) => standing >= EQUAL && toneOf(points, i)));
  const has = (standing) => points.standings.includes(standing);
  const unblamed = { match: "differs, but does no harm", diverged: "differs, but is not blamed" };
  return legend([
    tones.has("equal") && ["var(--equal)", "equal"],
    tones.has("rounding") && ["var(--rounding)", "rounding"],
    tones.has("doubt") && ["var(--doubt)", unblamed[verdict] ?? "differs"],
    tones.has("wrong") && ["var(--wrong)", "wrong"],
    points.flags.some((flags) => flags & IN_GRAPH) && ["var(--wash)", "inside a graph"],
    has(UNPAIRED) && [stripOf("line"), "no counterpart"],
    points.flags.some((flags) => flags & PARTLY) && [stripOf("close"), "partly compared"],
    has(UNCHECKED) && [stripOf("elsewhere"), "unchecked"],
  ]);
}

const stripOf = (tone) => `linear-gradient(transparent 55%, var(--${tone}) 55%)`;

function zoomOnDrag(canvas, getView, show) {
  let from = null;
  canvas.addEventListener("pointerdown", (event) => ([from] = pointerIn(canvas, event)));
  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons) from = null;
    if (from === null) return;
    canvas.repaint();
    const context = canvas.getContext("2d");
    context.fillStyle = colour("rounding") + "33";
    context.fillRect(from, 0, pointerIn(canvas, event)[0] - from, CHART.strip);
  });
  const finish = (event) => {
    if (from === null) return;
    const ends = [from, pointerIn(canvas, event)[0]].sort((a, b) => a - b);
    from = null;
    if (ends[1] - ends[0] < 8) return canvas.repaint();
    show([getView().indexAt(ends[0]), getView().indexAt(ends[1]) + 1]);
  };
  canvas.addEventListener("pointerup", finish);
  canvas.addEventListener("pointerleave", finish);
}

function chartSection(process) {
  const points = readSeries(process);
  const title = make("h2", "Error by operation");
  if (!points.standings.some((standing) => standing >= EQUAL)) {
    return section("chart", title, make("p.faint", "No operation's output was compared."));
  }
  const marks = marksOf(process);
  const zooms = zoomsOf(points, marks);
  let range = zooms[0][1];
  let view;
  const canvas = picture("The error of each operation, on a log scale", CHART.height, (context, width) => {
    view = chartView(points, range, width);
    paintBackground(context, points, view);
    paintScale(context, points, view);
    paintSteps(context, points, view);
    paintMarks(context, marks, view);
    paintPoints(context, points, view);
  });
  const show = (wanted, pressed) => {
    range = wanted;
    press(buttons, pressed);
    canvas.repaint();
  };
  const buttons = zooms.map(([label, wanted], n) => button(label, () => show(wanted, buttons[n])));
  press(buttons, buttons[0]);
  explainOnHover(canvas, (x, y) => describePoint(points, nearestPoint(points, view, x, y)));
  zoomOnDrag(canvas, () => view, show);

  const reference = process.eager ? `the ${RUNS.eager} run's` : "a direct pass's";
  const each = points.group > 1 ? `the worst of ${points.group} operations` : "one operation";
  return section("chart",
    make("div.row", title, buttons),
    make("p.faint", `Each dot is ${each}: how far its output is from ${reference}, relative to ` +
      "the size of the values. Rounding drifts, and a bug jumps. ",
      points.errors.includes(Infinity) && "∞ is a NaN, an infinity, a missing element or another integer. ",
      "Drag to zoom."),
    canvas,
    chartLegend(points, process.answer.verdict));
}
