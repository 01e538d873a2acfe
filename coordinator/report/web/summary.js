// The campaign as a whole: the answer, levels, devices, time and what was blocked.

const DEVICES_SHOWN = 16;

const STATES = {
  running: "It is still running, so these figures will change.",
  paused: "It is paused.",
  cancelled: "It was cancelled.",
  out_of_budget: "It has spent its budget.",
};

const filterLink = (filter, ...children) => html("a", { href: `#show=${filter}` }, children);

function answerText() {
  const moved = (sign) =>
    records.filter((record) => sign * (rank(record.level) - rank(record.level_before)) > 0).length;
  const lapsed = reruns.filter((rerun) => rerun.lapse).length;

  return [
    moved(1) > 0 ? `${counted(moved(1), "record")} rose in level since the campaign was enqueued.`
      : "No level has risen since the campaign was enqueued.",
    moved(-1) > 0 && `${count(moved(-1))} fell.`,
    ownReruns.length > 0 && `It made ${counted(ownReruns.length, "rerun")} in ` +
      `${span(campaign.spent_seconds)} of ${campaign.uses_host ? "device" : "GPU"} time.`,
    lapsed > 0 && `${counted(lapsed, "rerun")} stopped counting.`,
    ordersText(),
    STATES[campaign.state],
  ].filter(Boolean).join(" ");
}

function answerSection() {
  const members = groupBy(records, (record) => record.group.key);
  const size = (key) => members.get(key)?.length ?? 0;
  const blocked = size("blocked");
  const able = records.length - blocked;
  const notes = { target: "at the target", disputed: "a rerun speaks against the claim",
    unsettled: "ended with no answer", pending: "still to be run", blocked: "could not be run" };

  if (records.length === 0)
    return html("section.answer", html("h2", "This campaign has no records"));
  return html("section.answer",
    html("h2", able === 0 ? "No record could run" : [
      `${count(size("target"))} of ${counted(able, "record")} `, blocked > 0 && "that could run ",
      `${size("target") === 1 || able === 1 ? "is" : "are"} ${campaign.target}`]),
    html("p", blocked > 0 && `${counted(blocked, able > 0 ? "other record" : "record")} ` +
      `${blocked === 1 ? "was" : "were"} blocked. `, answerText()),
    bar(GROUPS.filter(({ key }) => key !== "blocked").map(({ key }) => [key, size(key)]), able),
    html("div.tiles", GROUPS.filter(({ key }) => size(key) > 0).map((group) =>
      filterLink(group.key, html("b", count(size(group.key))), groupBadge(group),
        html("small", notes[group.key])))));
}

function levelsSection() {
  const rows = [...LEVELS].reverse().map((level) => ({ level,
    before: records.filter((record) => record.level_before === level).length,
    after: records.filter((record) => record.level === level).length }));
  const change = ({ before, after }) =>
    after === before ? NOTHING : `${after > before ? "+" : "−"}${count(Math.abs(after - before))}`;

  return section("levels", "Levels before and after",
    table([
      { head: "Level", cell: (row) => row.level },
      { head: "Before", kind: ".number", cell: (row) => count(row.before) },
      { head: "After", kind: ".number", cell: (row) => count(row.after) },
      { head: "Change", kind: ".number", cell: change },
      { head: "", kind: ".bars", cell: (row) => [bar([["before", row.before]], records.length),
        bar([["after", row.after]], records.length)] },
    ], rows),
    html("p.note", "Before is when the campaign was enqueued (upper bars), and after is now."));
}

function timeSection() {
  const total = (rows, column) => sum(rows, (row) => row[column]);
  const rows = [...groupBy(content.time, (row) => row.outcome)]
    .map(([outcome, list]) => ({ outcome, attempts: total(list, "attempts"), seconds: total(list, "seconds") }))
    .sort((a, b) => b.seconds - a.seconds);
  const { spent_seconds: spent, budget_seconds: budget } = campaign;

  return section("time", TIME_TITLE,
    html("p", html("b.figure", span(spent)), budget ? ` of a budget of ${span(budget)}` : " with no budget"),
    budget && bar([["after", spent], ["rest", budget - spent]], Math.max(spent, budget)),
    rows.length === 0 ? html("p.note", "No attempt has ended.") : [
      table([
        { head: "Outcome", cell: (row) => row.outcome },
        { head: "Attempts", kind: ".number", cell: (row) => count(row.attempts) },
        { head: "Time", kind: ".number", cell: (row) => span(row.seconds) },
      ], rows),
      html("p.note", "An attempt is charged from its first trial to its end.")]);
}

function partsSection() {
  if (content.parts.length === 0) return null;
  const longest = content.parts[0].seconds;
  const hue = (row) => (row.idle ? "unsettled" : row.part === "not_broken_down" ? "before" : "after");
  const side = (id, opening, head, rows, note) => {
    const total = sum(rows, (row) => row.seconds);
    const share = ({ seconds }) => (100 * seconds < total ? "<1%" : `${Math.round((100 * seconds) / total)}%`);

    return html("div", { id },
      html("p", `${opening} for `, html("b.figure", span(total))),
      rows.length > 0 && table([
        { head, cell: (row) => row.words },
        { head: "Time", kind: ".number", cell: (row) => span(row.seconds) },
        { head: "Share", kind: ".number", cell: share },
        { head: "", kind: ".bars", cell: (row) => bar([[hue(row), row.seconds]], longest) },
      ], rows),
      html("p.note", note));
  };
  const busy = content.parts.filter((row) => !row.idle);

  return section("parts", "Where the time went", html("div.pair",
    side("busy", "Slots worked", "Phase", busy, ["Workers measure the phases, also before the first trial. ",
      busy.some((row) => row.part === "not_broken_down") &&
        "Attempts without a result, and those of older workers, are not broken down."]),
    side("idle", "Slots stood idle", "Why", content.parts.filter((row) => row.idle),
      "Behind this campaign's builds, or without any job while it had work for their kind of device.")));
}

function devicesSection() {
  if (ownReruns.length === 0) return null;
  const slotOf = (row) => `${row.worker}, slot ${row.slot}`;
  const time = groupBy(content.time, slotOf);
  const rows = [...groupBy(ownReruns, (rerun) => `${rerun.device_name}\n${slotOf(rerun)}\n${rerun.device_start}`)]
    .sort(([a], [b]) => collator.compare(a, b)).map(([, list]) => list);
  const size = (list, verdict) => list.filter((rerun) => !rerun.lapse && rerun.verdict === verdict).length;
  const lapsed = (list) => list.filter((rerun) => rerun.lapse).length;
  const verdicts = Object.keys(VERDICTS).filter((verdict) => size(ownReruns, verdict) > 0);
  const tally = (head, of) =>
    ({ head, kind: ".number.wide", cell: (list) => (of(list) ? count(of(list)) : NOTHING) });
  const inOneCell = (list) => [
    verdicts.filter((verdict) => size(list, verdict) > 0).map((verdict) =>
      html("div", verdictBadge(verdict, undefined, `${count(size(list, verdict))} ${verdict}`))),
    lapsed(list) > 0 && html("small", `${count(lapsed(list))} stopped counting`)];
  const shown = table([
    { head: "Device", kind: ".name", cell: ([first]) => [first.device_name, html("small", slotOf(first)),
      html("small", trustText(first), biasText(first) && `; bias ${biasText(first)}`)] },
    { head: "", kind: ".bars.wide", cell: (list) => bar(
      [...verdicts.map((verdict) => [verdict, size(list, verdict)]), ["rest", lapsed(list)]], list.length) },
    ...verdicts.map((verdict) => tally(verdictBadge(verdict), (list) => size(list, verdict))),
    lapsed(ownReruns) > 0 && tally("stopped counting", lapsed),
    { head: "Verdicts", kind: ".narrow", cell: inOneCell },
    { head: "Time", kind: ".number",
      cell: ([first]) => span(sum(time.get(slotOf(first)) ?? [], (row) => row.seconds)) },
  ].filter(Boolean), rows);
  const folded = [...shown.querySelectorAll("tbody tr")].slice(DEVICES_SHOWN);
  const unfold = ({ target }) => {
    folded.forEach((row) => row.classList.remove("folded"));
    target.remove();
  };

  folded.forEach((row) => row.classList.add("folded"));
  return section("devices", "Verdicts by device", shown,
    html("p.note", "A device is proven once others have measured some records alike, and unchecked if " +
      "it is trusted without that. Its bias is how far its times lie from theirs."),
    folded.length > 0 && html("button", { onclick: unfold }, `Show all ${count(rows.length)} devices`));
}

function doubtsSection() {
  if (content.doubts.length === 0) return null;
  const covered = (doubt) => reruns.filter((rerun) => rerun.doubt_id === doubt.id).length;

  return section("doubts", "What is in doubt",
    html("dl.reasons", content.doubts.map((doubt) => html("div",
      html("dt", `Doubt ${doubt.id}`, html("small", `covers ${counted(covered(doubt), "rerun")} here`)),
      html("dd", html("b", `The ${doubt.kind} ${doubt.title ?? doubt.subject}`), html("div", doubt.reason))))),
    html("p.note", "A rerun that a doubt covers does not count, until ",
      html("code", "reprise doubts lift"), " lifts the doubt."));
}

// A remedy starts with a command, or else says that there is none.
function remedy(reason, record = "RECORD") {
  const text = content.remedies[reason].replace("RECORD", record);
  return text.startsWith("reprise ") ? html("code", text) : text;
}

function blockedSection() {
  const blocked = records.filter((record) => record.outcome === "blocked");
  if (blocked.length === 0) return null;
  const rows = [...groupBy(blocked.flatMap((record) => record.blocked_by), (reason) => reason)]
    .sort(([, a], [, b]) => b.length - a.length);
  const freed = blocked.filter((record) => Object.keys(record.causes).length === 0).length;

  return section("blocked", "What was blocked, and why",
    html("dl.reasons", rows.map(([reason, list]) => html("div",
      html("dt", filterLink(reason, counted(list.length, "record")), html("small", reason)),
      html("dd", REASONS[reason], html("div", "Remedy: ", remedy(reason)))))),
    html("p.note", "A record counts under every reason that applied. ",
      freed > 0 && `${counted(freed, "record")} can be run by now. `,
      "After a remedy, enqueue the records in a new campaign."));
}
