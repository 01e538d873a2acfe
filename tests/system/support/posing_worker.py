"""A worker that poses as any device and reports made-up samples.

It follows docs/reference/protocol.md and uses none of the product's code. It has no thread of its
own, so it heartbeats only while a test waits in one of its methods.
"""

import base64
import contextlib
import copy
import hashlib
import io
import json
import re
import secrets
import time

import msgpack
import nacl.signing
import zmq

PAYLOAD_TYPE = "application/vnd.in-toto+json"
RESEND_S = 2
SILENCE_S = 3


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def matches(message, types, keys):
    return message["type"] in types and all(message.get(key) == keys[key] for key in keys)


def make_slot(
    product,
    *,
    kind="cuda",
    clocks=None,
    mig=False,
    toolchains=("c", "cuda"),
    software=None,
    device_id=None,
):
    """Describe a device. `clocks` is (sm, memory) in MHz; the worker fills in the index."""
    hardware = {"vendor": "nvidia", "product": product, "architecture": "sm_100"}
    if kind == "host":
        hardware.update(vendor="generic", architecture="x86_64")
    elif "H100" in product:
        hardware.update(architecture="sm_90")
    software = {"cudaToolkit": "13.0"} if software is None else software
    return {
        "kind": kind,
        "id": device_id or secrets.token_hex(16),
        "mig": mig,
        "clocks": {"sm_mhz": clocks[0], "memory_mhz": clocks[1]} if clocks else None,
        "toolchains": list(toolchains),
        "environment": {
            "apiVersion": "kernelindex.dev/v1alpha1",
            "kind": "ExecutionEnvironment",
            "metadata": {"name": "-".join(re.findall("[a-z0-9]+", product.lower()))},
            "spec": {"hardware": hardware, "software": software},
        },
    }


def unpack_part(part):
    stream, files = io.BytesIO(part), {}
    assert stream.readline() == b"reprise-files 1\n", "not a package part"
    while line := stream.readline():
        size, path = line.decode().removesuffix("\n").split(" ", 1)
        files[path] = stream.read(int(size))
        assert len(files[path]) == int(size), f"{path} is cut short"
    return files


def conceal(statement):
    """Return the statement with digests for its free text, and the messages that go beside it."""
    statement, salt, texts = copy.deepcopy(statement), secrets.token_hex(16), {}
    predicate = statement.get("predicate", {})
    for name in ("detail", "hardware_fault", "calibration", "unread"):
        holder = predicate if name == "detail" else predicate.get("health", {})
        if holder.get(name) and not holder[name].startswith("sha256:"):
            texts[name] = holder[name]
            holder[name] = digest_of(f"{salt}:{texts[name]}".encode())
    return statement, texts and {"salt": salt, **texts}


class PosingWorker:
    def __init__(self, name, endpoint, server_key, slots, *, host=None, boot=None):
        self.name = name
        self.endpoint = endpoint
        self.server_key = server_key.encode() if isinstance(server_key, str) else server_key
        self.slots = [{**slot, "index": index} for index, slot in enumerate(slots)]
        self.host = host or secrets.token_hex(16)
        self.boot = boot  # A worker of the first release tells none.
        self.paused = []
        self.ahead = None  # A worker of the first release does not say.
        self._socket = None
        self.make_keys()

    def make_keys(self):
        """Start afresh, as after `reprise-worker init` in a new folder."""
        self.close(linger_ms=0)
        self.link_key, self._link_secret = zmq.curve_keypair()
        self.signing_key = nacl.signing.SigningKey.generate()
        self._start_session()

    def identity(self):
        products = {slot["environment"]["spec"]["hardware"]["product"] for slot in self.slots}
        return {
            "name": self.name,
            "link_key": self.link_key.decode(),
            "signing_key": bytes(self.signing_key.verify_key).hex(),
            "hardware": sorted(products),
        }

    def connect(self):
        self.close(linger_ms=0)
        self._socket = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.linger = self._socket.sndhwm = 0
        self._socket.curve_serverkey = self.server_key
        self._socket.curve_publickey = self.link_key
        self._socket.curve_secretkey = self._link_secret
        self._socket.connect(self.endpoint)
        self._beats = self._alives = 0
        self._asked_at = None  # the first hello or heartbeat since anything was heard

    def close(self, linger_ms=500):
        if self._socket is not None:
            self._socket.close(linger_ms)
            self._socket = None

    def restart(self):
        self._start_session()
        self.connect()

    def send(self, type, **keys):
        self.send_frames(msgpack.packb({"type": type, **keys}))
        if type in ("hello", "heartbeat") and self._asked_at is None:
            self._asked_at = time.monotonic()
        if type == "heartbeat":
            self._beats += 1
        elif type == "bye":
            self._state = "out"

    def send_frames(self, *frames):
        if self._socket is None:
            self.connect()
        # On a connection that was refused, the message is lost.
        with contextlib.suppress(zmq.Again):
            self._socket.send_multipart(frames, zmq.NOBLOCK)

    def receive(self, *types, timeout=60, **fields):
        return self._wait(types, timeout, **fields)

    def join(self, timeout=60, **overrides):
        """Return the welcome or reject. The overrides also hold for hellos after a rejoin."""
        self._discard("welcome", "reject")
        self._overrides = overrides
        self._hello()
        return self.receive("welcome", "reject", timeout=timeout)

    def sync(self, timeout=60):
        """Return once the coordinator has read what was sent on this socket so far."""
        deadline = time.monotonic() + timeout
        # A worker that has not joined, or has left, may get nothing but a rejoin.
        answers = ("alive", "rejoin") if self._state == "out" else ("alive",)
        self._discard("rejoin")
        # An alive does not say which heartbeat it answers, so the earlier ones are counted off.
        self._heartbeat()
        for _ in range(max(self._beats - self._alives, 1)):
            self._wait(answers, deadline - time.monotonic())

    def take_job(self, timeout=60):
        return self.receive("job", timeout=timeout)["order"]

    def fetch(self, digest, timeout=60):
        part = b""

        def ask():
            self.send("fetch", digest=digest, offset=len(part))

        while True:
            blob = self._wait(["blob"], timeout, ask=ask, digest=digest, offset=len(part))
            part += blob["data"]
            if len(part) >= blob["total"]:
                assert digest_of(part) == digest, f"the part does not hash to {digest}"
                return unpack_part(part)

    def progress(self, order, phase, **keys):
        attempt = order["attempt"]
        sequence = self._sequences[attempt] = self._sequences.get(attempt, 0) + 1
        self.send("progress", **{"attempt": attempt, "sequence": sequence, "phase": phase, **keys})

    def release(self, order, reason, fault):
        self._finish(order["attempt"])
        self.send("release", attempt=order["attempt"], reason=reason, fault=fault)

    def statement(self, order, record, case_ns, *, trial_factors=(1, 1, 1), **overrides):
        """Make up a rerun of one entry of order["records"], from one latency per case."""
        slot = dict(self.slots[order["slot"]])
        device_id = slot.pop("id")
        predicate = {
            **{key: order[key] for key in ("attempt", "nonce", "problem", "solution")},
            "profile": order["profile_digest"],
            "binding": record["binding"],
            "fleet": digest_of(f"{order['salt']}:".encode()),
            "host": digest_of(f"{order['salt']}:{self.host}".encode()),
            "device": digest_of(f"{order['salt']}:{device_id}".encode()),
            "slot": slot,
            "health": {clock: [mhz, mhz] for clock, mhz in (slot.get("clocks") or {}).items()},
            "finished_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "status": "passed",
        }
        if self.boot:
            predicate["boot"] = digest_of(f"{order['salt']}:{self.boot}".encode())
        if overrides.get("status", "passed") == "passed":
            samples = order["profile"]["samples"]
            predicate["cases"] = [
                {"index": index, "trials": [[round(ns * f)] * samples for f in trial_factors]}
                for index, ns in zip(record["cases"], case_ns, strict=True)
            ]
        record_hex = record["record"].removeprefix("sha256:")
        return {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": "record", "digest": {"sha256": record_hex}}],
            "predicateType": "urn:reprise:rerun:v1",
            "predicate": {**predicate, **overrides},
        }

    def seal(self, statement, key=None):
        """Return the envelope. Its keyid is this worker's, even when another key signs."""
        statement, messages = conceal(statement)
        payload = json.dumps(statement).encode()
        preamble = f"DSSEv1 {len(PAYLOAD_TYPE)} {PAYLOAD_TYPE} {len(payload)} ".encode()
        sig = base64.b64encode((key or self.signing_key).sign(preamble + payload).signature)
        envelope = {
            "payloadType": PAYLOAD_TYPE,
            "payload": base64.b64encode(payload).decode(),
            "signatures": [{"keyid": self.identity()["signing_key"], "sig": sig.decode()}],
            **({"messages": messages} if messages else {}),
        }
        return json.dumps(envelope).encode()

    def deliver(self, order, envelopes, *, chunk_bytes=512 * 1024, timeout=60, form=bytes):
        attempt, sendings = order["attempt"], 0
        result = form(b"".join(envelope + b"\n" for envelope in envelopes))

        def ask():
            nonlocal sendings
            sendings += 1
            for offset in range(0, len(result) or 1, chunk_bytes):
                data = result[offset : offset + chunk_bytes]
                self.send("result", attempt=attempt, offset=offset, total=len(result), data=data)

        self._discard("ack", "refuse", attempt=attempt)
        answer = self._wait(["ack", "refuse"], timeout, ask=ask, attempt=attempt)
        self._finish(attempt)
        if sendings > 1:
            self.sync(timeout)  # Or the answer to a repeat could pass for that to the next result.
        return answer

    def _start_session(self):
        self.session = secrets.token_hex(16)
        self.inbox = []
        self.held, self._finished, self._sequences = set(), set(), {}
        self._state = "out"  # then "greeting" until the hello is answered, then "joined"

    def _finish(self, attempt):
        self.held.discard(attempt)
        self._finished.add(attempt)

    def _hello(self):
        self._state = "greeting"
        hello = {"version": 1, "session": self.session, "host": self.host, "slots": self.slots}
        hello |= {"boot": self.boot} if self.boot else {}
        self.send("hello", **{**hello, "attempts": sorted(self.held), **self._overrides})
        self._asked_at = time.monotonic()

    def _heartbeat(self):
        if self._state != "greeting":
            ahead = {"ahead": self.ahead} if self.ahead else {}
            self.send("heartbeat", attempts=sorted(self.held), paused=self.paused, **ahead)
            self._beat_at = time.monotonic()

    def _discard(self, *types, **keys):
        self.inbox[:] = [message for message in self.inbox if not matches(message, types, keys)]

    def _wait(self, types, timeout, ask=None, **keys):
        """Return the next message of these types with these keys, repeating `ask` meanwhile."""
        for place, message in enumerate(self.inbox):
            if matches(message, types, keys):
                return self.inbox.pop(place)
        if self._socket is None:
            self.connect()
        ask_at = time.monotonic()
        deadline = ask_at + timeout
        while True:
            now = time.monotonic()
            if ask and now >= ask_at:
                ask()
                ask_at = time.monotonic() + RESEND_S
            if self._state == "joined" and now >= self._beat_at + self._heartbeat_s:
                self._heartbeat()
            if self._socket.poll(20):
                message = msgpack.unpackb(self._socket.recv())
                is_news = self._handle(message)
                if is_news and matches(message, types, keys):
                    return message
                if is_news and message["type"] != "alive":
                    self.inbox.append(message)
            elif self._state != "out" and self._asked_at and now > self._asked_at + SILENCE_S:
                self.connect()
                self._hello()
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{self.name} got no {' or '.join(types)}; inbox: {self.inbox}")

    def _handle(self, message):
        """Do what the protocol asks on a message's arrival. Return whether a test may see it."""
        kind = message["type"]
        if self._state != "greeting":  # Only its own answer settles a hello.
            self._asked_at = None
        if kind == "welcome" and self._state == "greeting":
            self._state, self._asked_at, self._alives = "joined", None, self._beats
            self._heartbeat_s, self._beat_at = message["heartbeat_ms"] / 1000, time.monotonic()
        elif kind == "reject" and self._state == "greeting":
            self._state = "out"
        elif kind == "alive" or (kind == "rejoin" and self._state == "out"):
            self._alives = min(self._alives + 1, self._beats)
        elif kind == "rejoin":
            if self._state == "joined":
                self._hello()
            return False
        elif kind == "job":
            attempt = message["order"]["attempt"]
            if attempt in self.held or attempt in self._finished:
                return False
            self.held.add(attempt)
        elif kind == "cancel":
            self._finish(message["attempt"])
        return True
