// The verdict, the coverage, and the order of the page.

const data = JSON.parse(document.getElementById("data").textContent);
const plainText = document.getElementById("plain").textContent;

const RUNS = data.of_probes ? { eager: "probed", replay: "unprobed" } : { eager: "eager", replay: "replay" };
const MEANINGS = {
  match: "No difference survives.",
  diverged: "The run with CUDA graphs computed wrong values.",
  hazard: data.of_probes
    ? "Only the replay run without probes showed this."
    : "No value was seen to be wrong, but the run is unsafe.",
  inconclusive: "The recordings show neither a match nor a bug.",
};
const LEAD_LABELS = ["cause", "evidence", "fix", "next"];

// The terminal's lines, as lists that each begin with a label.
function paragraphsOf(items) {
  const paragraphs = [];
  for (const item of items) {
    if (item.label || !paragraphs.length) paragraphs.push([]);
    paragraphs.at(-1).push(item);
  }
  return paragraphs;
}

function rowsOf(paragraphs) {
  return paragraphs.flat().map(({ label, text, is_variables }) =>
    [label, is_variables ? make("code", text) : text]);
}

const placeOf = ({ replay }) => `rank ${replay.rank} on device ${replay.device}`;

// Each headline with the paragraphs under it, the cause and the remedy first.
function headlinesOf(items) {
  const blocks = [];
  for (const paragraph of paragraphsOf(items)) {
    const [{ label, is_headline }] = paragraph;
    if (is_headline) blocks.push({ headline: paragraph[0], lead: [], rest: [] });
    else if (LEAD_LABELS.includes(label)) blocks.at(-1).lead.push(paragraph);
    else if (label !== "coverage") blocks.at(-1).rest.push(paragraph);
  }
  return blocks;
}

function verdictSection(process) {
  const { verdict, findings } = process.answer;
  const causes = new Set(findings.map(({ cause }) => cause).filter((cause) => cause !== "unknown"));
  const block = ({ headline, lead, rest }, n) => [
    n ? make("h2.further", `${headline.label}: ${headline.text}`) : make("h1", headline.text),
    lead.length > 0 && definitions("dl.lead", rowsOf(lead)),
    definitions("dl.rest", rowsOf(rest)),
  ];
  const node = section("verdict",
    make("div.row", make("span.badge", verdict), [...causes].map((cause) => make("span.chip", cause)),
      make("span.faint", data.processes.length > 1 && `${placeOf(process)}. `, MEANINGS[verdict])),
    headlinesOf(process.items).map(block));
  node.classList.add(verdict);
  return node;
}

function coverageSection(process) {
  const { coverage } = process.answer;
  const parts = [
    ["var(--good)", coverage.compared, "compared"],
    ["var(--close)", coverage.partly, "partly compared"],
    ["var(--elsewhere)", coverage.unchecked, "unchecked"],
    ["var(--line)", coverage.unpaired, "with no counterpart, such as warm-ups"],
  ];
  const bar = ([fill, count]) => {
    const part = swatch(fill);
    part.style.flexGrow = count;
    return count > 0 && part;
  };
  const said = paragraphsOf(process.items).find(([item]) => item.label === "coverage") ?? [];
  return section("coverage",
    make("h2", "Coverage"),
    make("p.faint", `Operations up to the verdict. ${counted(coverage.elements, "element")} ` +
      `compared, over ${counted(coverage.steps, "step")}.`, said.slice(1).map(({ text }) => ` ${text}.`)),
    make("div.meter", parts.map(bar)),
    legend(parts.map(([fill, count, label]) => [fill, `${grouped(count)} ${label}`])));
}

function sourcesSection(process) {
  const describe = (run) => run && [make("span.name", run.path), make("span.faint",
    `: ${counted(run.operations, "operation")}, ${counted(run.replays, "replay")}`,
    run.started && `, started ${run.started}`)];
  const folded = (title, textContent) =>
    make("details", make("summary", title), Object.assign(make("pre"), { textContent }));
  return section("sources",
    make("h2", "Recordings"),
    definitions("dl", [
      [RUNS.eager, describe(process.eager)],
      [process.eager ? RUNS.replay : "run", describe(process.replay)],
      ["judged by", `phasediff ${data.version}`],
    ]),
    folded("The verdict as text", plainText),
    folded("The verdict as JSON", JSON.stringify(process.answer, null, 2)));
}

function processButtons(shown) {
  const buttons = data.processes.map((process) => {
    const { verdict } = process.answer;
    const each = button([placeOf(process), ": ", make("b", verdict)], () => showProcess(process));
    each.classList.add(verdict);
    return each;
  });
  press(buttons, buttons[data.processes.indexOf(shown)]);
  return Object.assign(make("nav.row", buttons), { id: "processes" });
}

function showProcess(process) {
  const hazardsLead = process.answer.verdict === "hazard" && hazardsOf(process.answer).length > 0;
  const parts = [
    data.processes.length > 1 && processButtons(process),
    verdictSection(process),
    hazardsLead && hazardSection(process),
    chartSection(process),
    // A run without probes shows no path.
    process.findings.map((finding, n) =>
      [!data.of_probes && routeSection(finding, process, n + 1), heatMapSection(finding, process, n + 1)]),
    !hazardsLead && hazardSection(process),
    coverageSection(process),
    sourcesSection(process),
  ];
  document.getElementById("page").replaceChildren(...parts.flat(2).filter(Boolean), tip);
  repaintAll();
}

showProcess(data.processes[0]);
addEventListener("resize", repaintAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaintAll);
