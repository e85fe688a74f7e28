// Phase violations and hazards: the findings that no wrong value stands behind.

const MOST_ENTRIES = 100;

function hazardsOf(answer) {
  return answer.findings.filter((finding) => finding.max_rel_err === undefined);
}

function placeText({ range, source }) {
  const file = source?.file?.split("/").pop();
  const line = file && (source.line ? `${file} line ${source.line}` : file);
  const from = [line, source?.function].filter(Boolean).join(" in ");
  return [range, from && `from ${from}`].filter(Boolean).join(", ");
}

function actorText(actor) {
  const place = placeText(actor);
  return [make("span.name", actor.short_op ?? actor.op), " ", momentText(actor), place && `, ${place}`];
}

// One that comes back in every replay is listed once.
function foldRepeats(hazards) {
  const kinds = new Map();
  for (const hazard of hazards) {
    const { cause, run, machine, op, actual, evidence } = hazard;
    const key = JSON.stringify([cause, run, machine, op, actual, evidence, placeText(hazard)]);
    if (!kinds.has(key)) kinds.set(key, []);
    kinds.get(key).push(hazard);
  }
  return [...kinds.values()];
}

function hazardEntry(repeats) {
  const [hazard] = repeats;
  const isViolation = hazard.machine !== undefined;
  const origin = hazard.origin ? actorText(hazard.origin) : isViolation && "nothing: it is the initial phase";
  return make("div.entry.hazard",
    make("div", make("span.chip", hazard.cause === "unknown" ? hazard.hazard : hazard.cause), " ", actorText(hazard),
      hazard.run === "eager" && ", in the eager run"),
    definitions("dl.rest", [
      ["evidence", hazard.evidence],
      ["machine", hazard.machine],
      isViolation && ["phase",
        `expected ${hazard.expected.join(" or ")}, found ${hazard.actual}, next ${hazard.next}`],
      [isViolation ? "set by" : "origin", origin],
      isViolation && hazard.bytes && ["both write", `${counted(hazard.bytes, "byte")} at 0x${hazard.at}`],
      hazard.trapped && ["effect", "the assert stopped the program"],
      repeats.length > 1 && ["repeats", `${counted(repeats.length, "time")}, the last ${momentText(repeats.at(-1))}`],
      hazard.replays > 1 && ["repeats", `in ${grouped(hazard.replays)} replays, up to replay ${hazard.last_replay}`],
      hazard.alike > 0 && ["alike", `${grouped(hazard.alike)} more, from the same code`],
      [isViolation ? "next" : "fix", hazard.advice],
    ]));
}

function hazardSection({ answer }) {
  const hazards = hazardsOf(answer);
  const kinds = foldRepeats(hazards);
  const unlisted = answer.violations - hazards.filter((hazard) => hazard.machine !== undefined).length;
  const machines = answer.machines_checked
    ? `${counted(answer.machines_checked, "armed machine")} checked the order of kernels.`
    : "No phase assert was armed.";
  const none = answer.findings.length ? "None apart from the difference above." : "None was found.";
  return section("hazards",
    make("h2", "Phase violations and hazards"),
    !hazards.length && !unlisted && make("p.faint", `${none} ${machines}`),
    answer.violations > 0 && make("p.faint", counted(answer.violations, "phase violation"), " in all",
      unlisted > 0 && `; ${grouped(unlisted)} of them were only counted`, "."),
    kinds.slice(0, MOST_ENTRIES).map(hazardEntry),
    kinds.length > MOST_ENTRIES &&
      make("p.faint", `${grouped(kinds.length - MOST_ENTRIES)} more kinds are in the JSON below.`));
}
