"""The README's first campaign, as an ordinary user with an installed Reprise."""

import json


def run_first_campaign(root, prefix):
    example = f"{prefix}/share/reprise/examples/steady"
    root.sh(
        f"""export PATH={prefix}/bin:$PATH
        reprise local up && eval "$(reprise local env)"
        reprise-worker time {example} --record record.json
        reprise import record.json
        reprise package add {example}
        reprise plan
        reprise enqueue first --wait
        reprise explain steady
        reprise status first --json >status.json
        reprise local down""",
        user="operator1",
    )
    status = json.loads((root / "/home/operator1/status.json").read_text())
    assert [result["evidence_level"] for result in status["results"]] == ["verified"]
