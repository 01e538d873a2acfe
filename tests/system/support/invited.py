"""Invitations, and hosts that pose with their tokens."""

import base64
import contextlib

import msgpack
import zmq
from harness import wait_for
from posing_worker import PosingWorker
from samples import locked_b200
from zmq.utils import z85


def invite(site, *options, hardware="B200"):
    arguments = ("--hardware", hardware, "--coordinator", site.endpoint, *options)
    return site.cli("workers", "invite", *arguments).stdout


def secret_of(token):
    """The token's layout is in docs/reference/protocol.md."""
    return base64.urlsafe_b64decode(token.strip().removeprefix("reprise1_") + "==")[:32]


def holder(site, token):
    """Speaks with the invitation's key, as a worker does with its own."""
    guest = PosingWorker("guest", site.endpoint, site.key, [locked_b200()])
    guest._link_secret = z85.encode(secret_of(token))
    guest.link_key = zmq.curve_public(guest._link_secret)
    site.posers.append(guest)
    return guest


def ask(guest, identity):
    def answer():
        guest.connect()
        for _ in range(10):
            guest.send_frames(msgpack.packb({"type": "enrol", **identity}))
            with contextlib.suppress(TimeoutError):
                return guest.receive("enrolled", "reject", timeout=0.1)
        return None

    return wait_for(answer, "the answer to an enrolment")


def new_host(site, name, slot=None):
    worker = PosingWorker(name, site.endpoint, site.key, [slot or locked_b200()])
    site.posers.append(worker)
    site.prove(worker.slots)
    return worker


def enrolled(site, token, name, **hello):
    worker = new_host(site, name)
    assert ask(holder(site, token), worker.identity())["type"] == "enrolled"
    assert worker.join(**hello)["type"] == "welcome"
    return worker
