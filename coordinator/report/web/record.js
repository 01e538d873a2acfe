// One record: its reruns against the band, and each rerun's cases and samples.

const AGGREGATES = { geomean: "the geometric mean of the cases", mean: "the mean of the cases",
  last: "the last case" };

function rerunsSection(record) {
  return section("reruns", "Reruns",
    table([
      { head: "Rerun", kind: ".name", cell: (rerun) => [`${rerun.id} on ${rerun.worker}`,
        rerun.campaign !== campaign.name && html("small", `from the campaign ${rerun.campaign}`)] },
      { head: "Verdict", cell: (rerun) =>
        [verdictBadge(rerun.verdict, rerun.counted), html("small", countsAs(rerun))] },
      { head: "Measured", kind: ".number", cell: (rerun) =>
        [latency(rerun.measured_ns), rerun.ratio && html("small", deviation(rerun.ratio))] },
      { head: "90% interval", kind: ".number.wide", cell: (rerun) =>
        rerun.ratio ? `${latency(rerun.low_ns)} to ${latency(rerun.high_ns)}` : NOTHING },
      intervalColumn(record),
    ], record.reruns),
    record.reruns.some((rerun) => rerun.ratio) && html("p.note",
      "The dashed line is the claim. A match has its whole interval inside the shaded band."));
}

function casesPlot(rerun) {
  const cases = casesOf(rerun);
  const longest = cases.reduce((most, entry) => Math.max(most, entry.ns), 0);
  const { statistic, aggregate } = content.profiles[rerun.profile];

  return html("div.cases",
    table([
      { head: "Case", kind: ".name", cell: (entry) => entry.name || `case ${entry.index}` },
      { head: "Latency", kind: ".number", cell: (entry) => latency(entry.ns) },
      { head: "", kind: ".bars.wide", cell: (entry) => bar([["after", entry.ns]], longest) },
      samplesColumn(cases),
      { head: "Least to most", kind: ".number.wide",
        cell: (entry) => `${latency(entry.least * entry.ns)} to ${latency(entry.most * entry.ns)}` },
    ], cases),
    html("p.note", `${counted(sum(cases, (entry) => entry.samples), "sample")}. A box holds the ` +
      `middle half of a case's samples, and its line 90% of them; a dot is one trial's ${statistic}. ` +
      `A trial's value is ${AGGREGATES[aggregate]}.`));
}

function rerunSection(rerun) {
  const shown = (value) => (isPresent(value) ? JSON.stringify(value) : "absent");
  const claim = rerun.record.claimed_ns;

  return html("section.rerun",
    html("h2", `Rerun ${rerun.id}`, verdictBadge(rerun.verdict, rerun.counted)),
    (rerun.lapse || rerun.set_aside) && html("p.notice", `This rerun ${countsAs(rerun)}`,
      rerun.void_reason ? `, saying “${rerun.void_reason}”.` : "."),
    rerun.reason && html("pre", rerun.reason),
    facts([
      ["Device", rerun.device_name],
      ["Trust", trustText(rerun)],
      ["Bias", biasText(rerun)],
      ["Worker", `${rerun.worker}, slot ${rerun.slot}`],
      ["Profile", rerun.profile],
      ["Band", `${latency(claim / (1 + rerun.band))} to ${latency(claim * (1 + rerun.band))}`],
      ["Trials", rerun.trials || null],
      ["Binding", rerun.binding],
      ["Job", rerun.job_id],
      ["Stored", instant(rerun.stored_at)],
    ]),
    rerun.differences.map((difference) => html("p.notice", `${difference.field} was ` +
      `${shown(difference.rerun)}, where ` +
      `${difference.dated ? "the version of the record's date is" : "the record has"} ` +
      `${shown(difference.record)}.`)),
    rerun.unreadable && html("p.notice", `Its samples cannot be shown: ${rerun.unreadable}`),
    rerun.cases && casesPlot(rerun));
}

function causesSection(record) {
  const reasons = [...new Set([...record.blocked_by, ...Object.keys(record.causes)])];
  // Without a source, the only way to add a package is to vouch for it.
  const cure = (reason) => (reason === "no_package" && record.causes.no_source ? "no_source" : reason);

  return section("causes", "Why it was blocked",
    html("dl.reasons", reasons.map((reason) => html("div", html("dt", reason),
      html("dd", record.causes[reason]
        ? [record.causes[reason], html("div", "Remedy: ", remedy(cure(reason), record.hex.slice(0, 12)))]
        : "This no longer applies.")))));
}

function recordView(record) {
  return [
    html("section.answer",
      html("h2", { tabindex: -1 }, record.label),
      html("p", groupBadge(record.group), outcomeText(record)),
      facts([
        ["Claim", record.claimed_ns ? latency(record.claimed_ns) : "none"],
        ["Level", levelChange(record)],
        ["Hardware", record.hardware],
        ["Operation", record.operation],
        ["Source", record.source],
        ["Observed", record.observed_on],
        ["Name", record.title && record.name],
      ]),
      html("p.note", html("code", record.run_digest))),
    record.causes && causesSection(record),
    record.reruns.length > 0 && rerunsSection(record),
    record.reruns.map(rerunSection),
  ];
}
