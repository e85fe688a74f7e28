// The path of a finding, from its origin over the first wrong operation to its effect.

const victimOf = (finding) => finding.stops.find((stop) => stop.role === "victim");

function nameOf(stop) {
  const breakable = stop.name.split(/(?=<)/).map((part, n) => [n > 0 && make("wbr"), part]);
  return Object.assign(make("span.name", breakable), { title: stop.full_name });
}

function describeStop(stop) {
  return [
    make("div", stop.uncertain && "perhaps ", make("b", nameOf(stop))),
    stop.place && make("div", stop.place),
    make("div.faint", `${momentText(stop)}, operation ${stop.id}`),
  ];
}

function card(kind, role, ...children) {
  return make("li." + kind, make("div.role", role), children);
}

function originCard(finding, process) {
  const origin = finding.stops.find((stop) => stop.role === "origin");
  const eager = finding.stops.find((stop) => stop.role === "eager writer");
  const reference = process.eager ? "the eager run" : "the direct pass";
  const aside = eager && make("div.aside",
    make("div.faint", `In ${reference}, the input came from`), describeStop(eager));
  if (origin) {
    const role = origin.is_eager ? `Origin, only in ${reference}` : "Origin";
    return card("origin", role, describeStop(origin), aside);
  }
  return eager && card("origin", "Origin", "Nothing on record wrote the input in the replay.", aside);
}

function spreadCard(readers, reached) {
  const lines = readers.map((stop) => [
    stop.left_out > 0 && make("li.faint", `… ${grouped(stop.left_out)} more …`),
    make("li", nameOf(stop)),
  ]);
  return card("spread", "Spread through", make("ol", lines),
    reached > readers.length + 1 &&
      make("div.faint", `the shortest way; it reached ${counted(reached, "operation")}`));
}

function routeSection(finding, process, number) {
  const isSure = process.answer.verdict === "diverged";
  const readers = finding.stops.filter((stop) => stop.role === "reader");
  const last = readers.pop();
  const origin = originCard(finding, process);
  const victim = card("victim", isSure ? "First wrong output" : "First difference",
    describeStop(victimOf(finding)),
    finding.inputs_equal && make("div.aside", "Its inputs agree, so the difference begins here."));
  const effect = last && card("effect", finding.host_read ? "Reached the host" : "Got as far as",
    describeStop({ ...last, uncertain: false }),
    last.uncertain && make("div.aside", "The last part of the way was not seen."));
  const title = isSure ? "Path of the error" : "Path of the difference in doubt";
  const several = process.findings.length > 1;
  return section(`route-${number}`,
    make("h2", several ? `Finding ${number} (${finding.cause}): ${title.toLowerCase()}` : title),
    make("ol.route", origin, victim, readers.length > 0 && spreadCard(readers, finding.reached), effect));
}
