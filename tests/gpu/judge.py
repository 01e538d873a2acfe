"""Whether figures hold. Each function returns a Finding, and does no I/O."""

import statistics
from dataclasses import dataclass

BASELINE_NS = 1_000
DURATIONS_NS = (2_000, 10_000, 100_000, 1_000_000)
ERROR_SHARE_MAX = 0.01
ERROR_NS_MAX = 500
TIMER_DRIFT_MAX = 0.001
RERUNS = 10
SPREAD_MAX = 0.01
PROFILE_GAP_MAX = 0.01
GAP_SHARE_MAX = 0.02
GAP_NS_MAX = 300
TIMED_VERDICTS = ("match", "slower", "faster", "inconclusive")


@dataclass
class Finding:
    holds: bool | None  # None if the check does not apply to this machine.
    summary: str
    figures: dict


def microseconds(ns):
    return f"{ns / 1000:,.3f} µs"


def allowed_error_ns(duration_ns):
    return max(ERROR_NS_MAX, ERROR_SHARE_MAX * duration_ns)


def counts_cycles(duration_ns, tick_ns):
    """A wait on globaltimer is off by up to a tick, which may use a fifth of the allowed error."""
    return tick_ns > allowed_error_ns(duration_ns) / 5


def clocks(measured):
    drift = measured["host_ns_per_ns"] - 1
    return Finding(
        abs(drift) <= TIMER_DRIFT_MAX,
        f"globaltimer steps by {measured['tick_ns']} ns and is {drift:+.4%} off the host's clock; "
        f"the SM runs at {measured['cycles_per_ns'] * 1000:.0f} MHz",
        measured,
    )


def known_duration(duration_ns, reading_ns, baseline_reading_ns):
    """A kernel lasts its wait and a fixed part, which the baseline's reading gives."""
    fixed_ns = baseline_reading_ns - BASELINE_NS
    raw_error_ns = reading_ns - duration_ns
    error_ns = raw_error_ns - fixed_ns
    allowed_ns = allowed_error_ns(duration_ns)
    return Finding(
        abs(error_ns) <= allowed_ns,
        f"read {microseconds(reading_ns)}: raw error {raw_error_ns:+.0f} ns, less the fixed part "
        f"{error_ns:+.0f} ns (limit {allowed_ns:.0f})",
        {
            "wait_ns": duration_ns,
            "reading_ns": reading_ns,
            "raw_error_ns": raw_error_ns,
            "raw_within_limit": abs(raw_error_ns) <= allowed_ns,
            "fixed_ns": fixed_ns,
            "error_ns": error_ns,
            "allowed_ns": allowed_ns,
        },
    )


def offset(readings_ns, profiler_ns):
    """The profiler reads the same kernels' records with other code, so a bias of ours shows."""
    gaps = [ours - theirs for ours, theirs in zip(readings_ns, profiler_ns, strict=True)]
    return Finding(
        all(abs(gap) <= allowed_error_ns(ns) for gap, ns in zip(gaps, profiler_ns, strict=True)),
        f"Reprise reads {min(gaps):+.0f} to {max(gaps):+.0f} ns against the profiler",
        {"gaps_ns": gaps},
    )


def fixed_part(baseline_reading_ns, between_events_ns):
    """A kernel outlasts its wait, and lies between the events around it."""
    return Finding(
        BASELINE_NS <= baseline_reading_ns <= between_events_ns,
        f"a wait of {microseconds(BASELINE_NS)} read {microseconds(baseline_reading_ns)}, and "
        f"CUDA events around it {microseconds(between_events_ns)}",
        {"reading_ns": baseline_reading_ns, "between_events_ns": between_events_ns},
    )


def outcome(timed, expected, min_ns=0):
    """Of one `time`. A solution that passes must be charged at least min_ns."""
    status = timed["status"]
    holds = status in expected and timed["exit_status"] == (0 if status == "passed" else 1)
    summary = status
    if status == "passed":
        holds = holds and timed["latency_ns"] >= min_ns
        summary += f" in {microseconds(timed['latency_ns'])}"
        summary += f", of at least {microseconds(min_ns)}" if min_ns else ""
    if status not in expected:
        summary += f", not {' or '.join(expected)}: {timed['detail']}"
    return Finding(holds, "; ".join([summary, *timed["warnings"]]), timed)


def sandbox(timed, refusals):
    """Of a kernel that passed, which takes CUDA and CUPTI. A clean rerun takes NVML."""
    kind, gaps = timed["sandbox"]["kind"], timed["sandbox"]["gaps"]
    inside = kind != "none"
    summary = (
        f"CUDA, CUPTI and NVML work under {kind}" if inside else "every kernel ran unsandboxed"
    )
    notes = [*refusals, *([timed["unclean"]] if timed["unclean"] else [])]
    return Finding(
        inside and "other_gpus" not in gaps and not timed["unclean"],
        "; ".join([summary, f"gaps: {', '.join(gaps) or 'none'}", *notes]),
        timed["sandbox"],
    )


def other_sandbox(usual, example, triton):
    """The example and a Triton kernel, under the kind that the `usual` example did not have."""
    for timed in (example, triton):
        for finding in (outcome(timed, ["passed"]), sandbox(timed, [])):
            if not finding.holds:
                return finding
        # Under such a refusal, a rented GPU could dispute no record.
        if timed["detail"]:
            return Finding(False, timed["detail"], {"example": example, "triton": triton})
    gap = example["latency_ns"] / usual["latency_ns"] - 1
    return Finding(
        abs(gap) <= GAP_SHARE_MAX,
        f"{sandbox(example, []).summary}; the example reads {gap:+.2%}",
        {"example": example, "triton": triton},
    )


def range_share(values):
    return (max(values) - min(values)) / statistics.median(values)


def spread(reruns):
    latencies = [rerun["latency_ns"] for rerun in reruns]
    cases = zip(*([case["latency_ns"] for case in rerun["cases"]] for rerun in reruns), strict=True)
    share = range_share(latencies)
    return Finding(
        len(reruns) == RERUNS and share <= SPREAD_MAX,
        f"{len(reruns)} of {RERUNS} reruns, from {microseconds(min(latencies))} to "
        f"{microseconds(max(latencies))}: {share:.2%} (limit {SPREAD_MAX:.0%})",
        {
            "latencies_ns": latencies,
            "spread": share,
            "case_spreads": [range_share(case) for case in cases],
            "warnings": sorted({text for rerun in reruns for text in rerun["warnings"]}),
        },
    )


def beside(timed, peer_ns):
    """Another timer gives another number, so it is only asked to give one for each case."""
    rows = [
        {"uuid": case["uuid"], "reprise_ns": case["latency_ns"], "peer_ns": ns}
        for case, ns in zip(timed["cases"], peer_ns, strict=True)
    ]
    gaps = [row["peer_ns"] - row["reprise_ns"] for row in rows]
    return Finding(
        all(ns > 0 for ns in peer_ns),
        f"reads {min(gaps) / 1000:+.3f} to {max(gaps) / 1000:+.3f} µs against Reprise",
        {"beside": rows},
    )


def verdict(story):
    """Of `explain`. A claim was made on another machine, so a rerun need not match it."""
    if not story["reruns"]:
        return Finding(False, "no rerun was stored; the log has its job's attempts", story)
    notes = []
    for rerun in story["reruns"]:
        measured = f" at {microseconds(rerun['measured_ns'])}" if rerun["measured_ns"] else ""
        why = rerun["message"] or rerun["reason"]
        timed = rerun["verdict"] in TIMED_VERDICTS
        outside = ", unsandboxed" if rerun["sandbox"]["kind"] == "none" else ""
        notes.append(f"{rerun['verdict']}{measured}{outside}" + ("" if timed else f" ({why})"))
    level = "disputed" if story["disputed"] else story["evidence_level"]
    return Finding(
        all(rerun["verdict"] in TIMED_VERDICTS for rerun in story["reruns"]),
        f"{level}: claimed {microseconds(story['claimed_ns'])}, bound by {story['binding']}; "
        + "; ".join(notes),
        story,
    )


def same_reading(old, new):
    """Of one kernel, under an old profile and the new one."""
    for timed in (old, new):
        if not (finding := outcome(timed, ["passed"])).holds:
            return finding
    gap = new["latency_ns"] / old["latency_ns"] - 1
    summary = (
        f"{microseconds(new['latency_ns'])}, the old {microseconds(old['latency_ns'])}, {gap:+.2%}"
    )
    return Finding(abs(gap) <= PROFILE_GAP_MAX, summary, {"old": old, "new": new})


def agreement(rows, peer, figures):
    """Each row has `name`, `reprise_ns`, `peer_ns`, and whether it is `judged`."""
    notes = []
    for row in rows:
        gap_ns = row["reprise_ns"] - row["peer_ns"]
        row["agrees"] = abs(gap_ns) <= max(GAP_NS_MAX, GAP_SHARE_MAX * row["peer_ns"])
        remark = " (not judged)" if not row["judged"] else "" if row["agrees"] else " (too far)"
        notes.append(
            f"{row['name']}: {microseconds(row['reprise_ns'])}, {peer} "
            f"{microseconds(row['peer_ns'])}, {gap_ns / row['peer_ns']:+.2%}{remark}"
        )
    holds = all(row["agrees"] for row in rows if row["judged"])
    return Finding(holds, "; ".join(notes), {"compared": rows, **figures})
