"""What workers have signed."""

import base64
import json
import struct
import subprocess

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def unpacked(stored):
    """An envelope from its column, as the manual says to read it."""
    if not stored.startswith(ZSTD_MAGIC):
        return stored
    content = subprocess.run(["zstd", "-dc"], input=stored, capture_output=True, check=True).stdout
    size, at = struct.unpack(">II", content[-8:])
    statement, rest = content[:size], content[size:-8]
    return rest[:at] + base64.b64encode(statement) + rest[at:]


def packed(result):
    """A result's lines, as the manual says to pack them."""
    frames = b""
    for line in result.splitlines():
        text = json.loads(line)["payload"].encode()
        statement, at = base64.b64decode(text), line.index(text)
        content = statement + line.replace(text, b"") + struct.pack(">II", len(statement), at)
        frames += compressed(content)
    return frames


def compressed(content):
    command = ["zstd", "-c", f"--stream-size={len(content)}"]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


def stored_envelopes(site):
    table = site.column("SELECT schemaname FROM pg_tables WHERE tablename = 'rerun'")[0]
    return list(map(unpacked, site.column(f"SELECT envelope FROM {table}.rerun ORDER BY id")))


def signed_reruns(site):
    return [base64.b64decode(json.loads(each)["payload"]) for each in stored_envelopes(site)]


def signed_slots(site):
    return [json.loads(statement)["predicate"]["slot"] for statement in signed_reruns(site)]
