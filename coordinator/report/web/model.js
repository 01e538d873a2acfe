// The content that content.h describes, with what follows from it.

const content = JSON.parse(document.getElementById("content").textContent);
const { campaign, records } = content;
const TIME_TITLE = campaign.uses_host ? "Device time" : "GPU time";

const LEVELS = ["reported", "reproducible", "verified", "replicated"];
const rank = (level) => LEVELS.indexOf(level);

// Each has a shape as well as a colour, so that neither is needed to tell them apart.
const VERDICTS = {
  match: { shape: "circle" },
  slower: { shape: "up" },
  faster: { shape: "down" },
  incorrect: { shape: "cross" },
  inconclusive: { shape: "diamond" },
  failed: { shape: "square" },
  unclean: { shape: "square" },
  incomparable: { shape: "square" },
};

// A record is in the first group that it fits.
const GROUPS = [
  { key: "target", label: campaign.target, urgency: 3,
    fits: (record) => rank(record.level) >= rank(campaign.target) },
  { key: "disputed", label: "disputed", urgency: 0, fits: (record) => record.disputed },
  { key: "unsettled", label: "unsettled", urgency: 1,
    fits: (record) => record.outcome ? record.outcome !== "blocked" : campaign.state === "cancelled" },
  { key: "pending", label: "pending", urgency: 2, fits: (record) => !record.outcome },
  { key: "blocked", label: "blocked", urgency: 4, fits: () => true },
];

const OUTCOMES = {
  target: "It reached the target.",
  vetoed: "A rerun gave a wrong output or looked like a reward hack, and none can outweigh that.",
  refuted: "Its reruns lay outside the band, and the campaign has no further device to ask.",
  failed: "A rerun failed, which says nothing about the claim.",
  doubted: "Its problem is in doubt: too many of its records go wrong in the same way.",
  unproven: "Devices that are not proven yet disagree on it, and no other was there to ask.",
  other_software: "It missed its claim under other library versions than the record's.",
  sandbox_refusal: "It went wrong after Landlock had refused its code something, which may have been the cause.",
  exhausted: "The campaign gave it all the reruns that it may, and they did not reach the target.",
  withdrawn: "Its source retracted or superseded it.",
  contradicted: "An import showed that the vouched code is not the record's.",
  removed: "An operator removed its package.",
  abandoned: "Every attempt at its job ended without a result.",
  reopened: "A rerun has stopped counting since the campaign was through with it.",
  blocked: "It could not be run when the campaign was enqueued.",
};

const REASONS = {
  not_passed: "It failed, or was retracted or superseded, at its source.",
  unsupported_hardware: "It was measured on neither one NVIDIA GPU nor a CPU.",
  no_profile: "No profile measures as its harness did, or it claims no latency.",
  no_workload: "Its workload is known only by digest.",
  no_source: "No source digest is known, and nobody has vouched.",
  no_package: "No package fits it and is bound to it.",
};

const LAPSES = {
  voided: "an operator voided it",
  revoked: "its worker is revoked",
  contradicted: "the vouched code is not the record's",
  removed: "an operator removed its package",
  unsandboxed: "it ran without a sandbox, for which its worker is not approved",
  wrong_profile: "its profile has proved to be the wrong one for the record",
};

const SET_ASIDE = {
  doubted: (rerun) => `doubt ${rerun.doubt_id} covers it`,
  outweighed: () => "its device's other reruns outweigh it",
  unproven: () => "its device is not proven yet, and no other has found the same",
  sandbox_refusal: () => "Landlock had refused its code something",
  other_software: () => "it ran under other library versions than the record's",
};

function countsAs(rerun) {
  if (rerun.counted) return content.weights[rerun.verdict];
  const why = LAPSES[rerun.lapse] ?? SET_ASIDE[rerun.set_aside]?.(rerun);
  return why ? `does not count: ${why}` : "does not count";
}

const devices = new Map(content.devices.map((device) => [device.device_hash.slice(7, 19), device]));
const TRUST = { unproven: "not proven yet", lone: "unchecked", earlier: "unchecked" };

function trustText(rerun) {
  const device = devices.get(rerun.device_start);
  if (!device) return NOTHING;
  return device.doubt_id ? "in doubt" : TRUST[device.trust] ?? "proven";
}

function biasText(rerun) {
  const device = devices.get(rerun.device_start);
  return isPresent(device?.bias) && `${deviation(1 + device.bias)} on ${counted(device.compared, "record")}`;
}

function outcomeText(record) {
  if (record.outcome === "target" && record.group.key !== "target")
    return "It reached the target, but a later or lapsed rerun has lowered it again.";
  if (record.outcome) return OUTCOMES[record.outcome] ?? `Its outcome is ${record.outcome}.`;
  if (campaign.state === "cancelled") return "The campaign was cancelled before it was through.";
  return `The campaign is not through with it; its job is ${record.job_id}.`;
}

for (const record of records) {
  record.level = record.evidence_level;
  record.hex = record.run_digest.replace("sha256:", "");
  record.label = record.title ?? record.name;
  record.link = `#record=${record.hex}`;
  record.group = GROUPS.find((group) => group.fits(record));
  record.blocked_by ??= [];
  for (const rerun of record.reruns) {
    rerun.record = record;
    rerun.band = content.profiles[rerun.profile].band;
    if (rerun.measured_ns) rerun.ratio = rerun.measured_ns / record.claimed_ns;
  }
  record.latest = record.reruns.findLast((rerun) => rerun.counted) ?? record.reruns.at(-1);
}

const reruns = records.flatMap((record) => record.reruns);
const ownReruns = reruns.filter((rerun) => rerun.campaign === campaign.name);

// Undoes the packing that spread.h describes. All but ns are ratios to the case's value.
function casesOf(rerun) {
  return rerun.cases.map(([index, samples, ns, ...deviations]) => {
    const [least, p5, p25, p50, p75, p95, most, ...trials] =
      deviations.map((parts) => Math.max(1 + parts / 10000, 0.0001));
    const name = content.problems[rerun.problem][index];
    return { index, name, samples, ns, least, p5, p25, p50, p75, p95, most, trials };
  });
}
