"""The queries of deploy/dashboards, as Grafana sends them to PostgreSQL.

It needs only the standard library, so that a benchmark can import it:

    for query in expanded_queries("my-campaign"):
        connection.execute(query.sql)
"""

import json
import math
import re
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parents[3] / "deploy/dashboards"
DEFAULT_RANGE = timedelta(hours=6)
VARIABLE = re.compile(r"\$\{(\w+):sqlstring\}")


class Query(NamedTuple):
    name: str  # "dashboard: panel's title", or "dashboard: $variable"
    sql: str
    owner: dict  # The panel or the variable.


def load_dashboards():
    return {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("json/*.json"))}


def expand(sql, values, start, end, interval_s):
    """Expand the macros and variables that the dashboards use, and refuse any other."""
    start, end = (at.astimezone(timezone.utc).isoformat()[:-6] + "Z" for at in (start, end))
    sql = re.sub(r"\$__timeFilter\((\w+)\)", rf"\1 BETWEEN '{start}' AND '{end}'", sql)
    sql = re.sub(
        r"\$__timeGroupAlias\((\w+), \$__interval\)",
        rf'floor(extract(epoch from \1)/{interval_s})*{interval_s} AS "time"',
        sql,
    )
    if "$" in VARIABLE.sub("", sql):
        raise ValueError(f"a macro or variable that is not known here: {sql}")
    return VARIABLE.sub(lambda found: "'" + values[found[1]].replace("'", "''") + "'", sql)


def expanded_queries(campaign, start=None, end=None, **chosen):
    """Every variable's and panel's query; the range and the variables default as in Grafana."""
    end = end or datetime.now(timezone.utc)
    start = start or end - DEFAULT_RANGE
    # The plots ask for at most 100 points, a minute or more apart.
    interval_s = 60 * math.ceil((end - start) / timedelta(minutes=100))
    queries = []
    for key, dashboard in load_dashboards().items():
        variables = dashboard["templating"]["list"]
        values = {v["name"]: v["current"]["value"] for v in variables if v["type"] == "custom"}
        values.update({"group": ""} | chosen, campaign=campaign)
        owned = [(f"${v['name']}", v["query"], v) for v in variables if v["type"] == "query"]
        owned += [(p["title"], t["rawSql"], p) for p in dashboard["panels"] for t in p["targets"]]
        queries += [
            Query(
                f"{key}: {title.split(' (')[0]}", expand(sql, values, start, end, interval_s), owner
            )
            for title, sql, owner in owned
        ]
    return queries
