"""Where SQL repeats a rule, both give the same answers to seeded questions."""

import json
import random
import subprocess

from harness import BIN
from samples import bundle, sha256


def ask_c(rule, questions):
    asked = "\n".join(map(json.dumps, questions))
    answers = subprocess.check_output(
        [BIN.resolve().parent / "tests/rules_oracle", rule], input=asked, text=True
    )
    return [json.loads(line) for line in answers.splitlines()]


def ask_sql(site, expression, questions):
    """The expression has each question as `q`."""
    query = (
        f"SELECT {expression} FROM jsonb_array_elements(%s) WITH ORDINALITY AS n (q, i) ORDER BY i"
    )
    site.url += "&options=-csearch_path%3Dreprise_data"
    return site.column(query, json.dumps(questions))


def assert_agree(questions, from_c, from_sql, outcomes):
    assert set(from_c) == outcomes
    assert [q for q, a, b in zip(questions, from_c, from_sql, strict=True) if a != b] == []


def test_a_verdicts_weight(site):
    (weights,) = ask_c("weights", [{}])
    from_sql = ask_sql(site, "verdict_weight(q ->> 0)", [[verdict] for verdict in weights])

    assert_agree(
        list(weights),
        list(weights.values()),
        from_sql,
        {"nothing", "confirming", "refuting", "veto"},
    )


def test_a_levels_thresholds(site):
    draw = random.Random(1)
    (weights,) = ask_c("weights", [{}])

    def rerun(verdicts):
        verdict = draw.choice(verdicts)
        hashes = {part: sha256(bytes([draw.randrange(2)])) for part in ("host", "device")}
        if draw.randrange(3):
            hashes["boot"] = sha256(bytes([draw.randrange(2)]))
        return {"verdict": verdict, "worker": draw.randint(1, 2), **hashes}

    few = [*weights, *["match"] * 8]
    rounds = ["match", "match", "slower", "faster", "inconclusive", "inconclusive", "unclean"]
    questions = [
        {"reruns": [rerun(verdicts) for _ in range(draw.randrange(most))]}
        for verdicts, most, count in ((few, 8, 2000), (rounds, 50, 200))
        for _ in range(count)
    ]
    level = """(SELECT level_of(array_agg(verdict), array_agg(worker),
                                array_agg(host), array_agg(boot), array_agg(device))
                  FROM (SELECT *, array_agg(verdict) OVER (PARTITION BY device) AS verdicts
                          FROM jsonb_to_recordset(q -> 'reruns')
                            AS r (verdict text, worker bigint, host text, boot text, device text)) r
                 WHERE verdict = 'incorrect' OR NOT is_outweighed(verdict, verdicts))"""
    outcomes = {None, "disputed", "verified", "replicated"}
    assert_agree(questions, ask_c("level", questions), ask_sql(site, level, questions), outcomes)


def test_whether_a_budget_is_spent(site):
    questions = [
        {"budget_ms": budget, "spent_ms": spent} for budget in (None, 1, 2) for spent in range(4)
    ]
    from_sql = ask_sql(site, "budget_is_spent(jsonb_populate_record(NULL::campaign, q))", questions)

    assert_agree(questions, ask_c("budget", questions), from_sql, {False, True})


def test_whether_a_package_contradicts_a_record(site):
    draw = random.Random(2)

    def maybe(key, *values):
        value = draw.choice([None, *values])
        return {} if value is None else {key: value}

    def question():
        interfaces = ("reprise_dlpack", "reprise_python", "torch")
        implementation = {
            "source": maybe("contentDigest", "a", "a", "b"),
            "callable": maybe("symbol", "a", "a", "b") | maybe("interface", *interfaces),
            "projectRevision": maybe("treeDigest", "a", "b"),
            **maybe("buildVariants", [], *([{"install": {"command": c}}] for c in "ab")),
        }
        package = {"entry_digest": "a", "symbol": "a", "build_command": draw.choice(["", "a"])}
        return {"implementation": implementation, "package": package | maybe("tree_digest", "a")}

    questions = [question() for _ in range(2000)]
    contradicts = (
        "contradicts(q -> 'implementation', jsonb_populate_record(NULL::package, q -> 'package'))"
    )
    from_sql = ask_sql(site, f"{contradicts} IS TRUE", questions)
    assert_agree(questions, ask_c("contradicts", questions), from_sql, {False, True})


def test_what_reproducible_means_in_every_view(site):
    artifact = {"uri": "logs.txt", "digest": sha256(b"")}
    repository = {"repository": "https://example.invalid/kernels", "commit": "a" * 40}
    kinds = [
        (source, revision, evidence, imported)
        for source in ("code", None)
        for revision in (repository, None)
        for evidence in ({}, *({"evidence": {key: artifact}} for key in ("logs", "rawSamples")))
        for imported in (True, False)
    ]
    questions = []
    for index, (source, revision, evidence, imported) in enumerate(kinds):
        revision = (revision or {}) | {"version": str(index)}
        published = bundle(f"r{index:02}", source=source, revision=revision, **evidence)
        implementation = published["implementations"][0]["manifest"]["spec"] if imported else None
        site.publish(published if imported else published | {"implementations": []})
        questions.append(
            {"run": published["runs"][0]["run"]["spec"], "implementation": implementation}
        )

    from_c = ask_c("reproducible", questions)
    for view in ("record_fact", "record_state"):
        query = f"""SELECT v.level = 'reproducible' FROM reprise_data.{view} v
                      JOIN reprise_data.record r USING (run_digest) ORDER BY r.run_name"""
        assert_agree(kinds, from_c, site.column(query), {False, True})
    assert site.json("plan", "--level", "reproducible")["records"] == sum(from_c)


def test_a_records_group(catalog):
    """One record for each kind of metric and correctness policy in the catalog."""
    rows = catalog.sql(
        """SELECT DISTINCT ON (r.source, r.status, w.spec -> 'correctness',
                               run.spec #> '{measurements,0,statistic}')
                  group_digest, run.spec, w.spec
             FROM reprise_data.record r
             JOIN reprise_data.manifest run ON run.digest = run_digest
             JOIN reprise_data.manifest w ON w.digest = workload_digest"""
    )
    assert len(rows) > 5
    questions = [{"run": run, "workload": workload} for _, run, workload in rows]
    assert ask_c("group", questions) == [row[0] for row in rows]
