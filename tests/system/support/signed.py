"""What workers have signed."""

import base64
import json


def signed_reruns(site):
    table = site.column("SELECT schemaname FROM pg_tables WHERE tablename = 'rerun'")[0]
    envelopes = site.column(f"SELECT envelope FROM {table}.rerun ORDER BY id")
    return [base64.b64decode(json.loads(envelope)["payload"]) for envelope in envelopes]


def signed_slots(site):
    return [json.loads(statement)["predicate"]["slot"] for statement in signed_reruns(site)]
