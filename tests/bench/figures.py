"""The benchmark's figures, and the arithmetic behind them."""

import math
import operator
import statistics
import sys
import textwrap

BOUNDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class NotDone(Exception):
    """The work behind a figure was not done as it should be, so there is no figure."""


def require(what, found, expected):
    if found != expected:
        raise NotDone(f"{what}: expected {expected}, and found {found}")


def note(text):
    print(text, file=sys.stderr, flush=True)


def figure(measure, value, bound, target, **more):
    """The value is None for a comparison that lacks its peer. Without a bound, `met` is None."""
    met = bound and value is not None and BOUNDS[bound](value, target)
    return {"measure": measure, "value": value, "target": target, "met": met, "bound": bound} | more


def summary(rounds):
    """The median of each key over the rounds, with the rounds themselves."""
    if not rounds:
        return None
    medians = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
    return {**medians, "rounds": rounds}


def comparison(measure, bound, target, key, **sides):
    """The first side's median of the key over the second's. A side is a list of rounds."""
    sides = {name: summary(rounds) for name, rounds in sides.items()}
    first, second = sides.values()
    value = first[key] / second[key] if second else None
    return figure(measure, value, bound, target, compared=key, **sides)


def per_job(cost, server, jobs):
    """The CPU time of the server and of PostgreSQL."""
    return {
        "cpu_ms": 1000 * (cost[f"cpu_{server}_s"] + cost["cpu_postgres_s"]) / jobs,
        "jobs": jobs,
    }


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def steady_rate(times_ns):
    """Events a second, without the first tenth (warm-up) and the last (a queue that runs dry)."""
    times_ns = sorted(times_ns)
    first, last = len(times_ns) // 10, len(times_ns) * 9 // 10
    return (last - first) * 1e9 / (times_ns[last] - times_ns[first])


def covered_ns(spans, start_ns, end_ns):
    """How much of the window one slot's spans cover. What overlaps counts once."""
    covered = 0
    for begin, end in sorted(spans):
        begin, end = max(begin, start_ns), min(end, end_ns)
        if end > begin:
            covered, start_ns = covered + end - begin, end
    return covered


def written(value):
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "-" if value is None else str(value)


def print_table(figures):
    for each in figures:
        compared = each["value"] is not None or "error" in each
        mark = "met" if each["met"] else "MISSED" if compared else "alone"
        print(f"{'' if each['met'] is None else mark:6} {each['measure']}")
        if "error" in each:
            print(f"       failed: {each['error']}")
            continue
        target = f"; must be {each['bound']} {each['target']}" if each["bound"] else ""
        print(f"       {written(each['value'])}{target}")
        for name, side in each.items():
            if isinstance(side, dict):
                parts = [f"{key} {written(side[key])}" for key in side if key != "rounds"]
                line = f"{name}: {'; '.join(parts)}"
                print(textwrap.indent(textwrap.fill(line, 90, subsequent_indent="  "), " " * 7))
