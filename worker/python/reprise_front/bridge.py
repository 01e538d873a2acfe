"""The trial library, as ../bridge.h declares it."""

import ctypes
import functools

# The library needs libcrypto too. Python's own copy comes first, in case it is the newer one.
import hashlib  # noqa: F401
import json
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from .failure import FAULT, Refusal


class Piece(ctypes.Structure):
    _fields_ = (
        ("address", c_void_p),
        ("model", c_void_p),
        ("bytes", c_size_t),
        ("name", c_char_p),
        ("dtype", c_char_p),
        ("on_host", c_bool),
        ("read_only", c_bool),
        ("changed_inputs", c_bool),
    )


class Reply(ctypes.Structure):
    _fields_ = (
        ("status", c_char_p),
        ("detail", c_char_p),
        ("pieces", POINTER(Piece)),
        ("count", c_size_t),
        ("narrowly", c_bool),
    )


Step = Callable[..., Sequence[Piece] | None]
STEP_FUNCTION = ctypes.PYFUNCTYPE(None, c_uint64, c_uint64, c_uint64)


@functools.cache
def library() -> ctypes.PyDLL:
    try:
        return ctypes.PyDLL(str(Path(__file__).parent.with_name("libreprise-trial.so")))
    except OSError as error:
        raise Refusal(FAULT, f"cannot load the trial library: {error}") from error


def unpack(*paths: str) -> Any:
    function = library().reprise_unpack
    function.restype = c_char_p
    return json.loads(function(*(path.encode() for path in paths)))


def run(request: str, steps: Sequence[tuple[Step, Callable[[BaseException], Refusal]]]) -> bool:
    """Runs the trial. Each step comes with the function that lays the blame for its exceptions."""
    reply = Reply()

    def wrap(step: Step, blame: Callable[[BaseException], Refusal]) -> Any:
        arrays: dict[int, object] = {}  # What the trial may still be reading, for each call.

        def function(first: int, second: int, third: int) -> None:
            try:
                if pieces := step(first, second, third):
                    arrays[first] = reply.pieces = (Piece * len(pieces))(*pieces)
                    reply.count = len(pieces)
                reply.status = b"passed"
            except BaseException as error:
                refusal = blame(error)
                reply.status, reply.detail = refusal.status.encode(), refusal.detail.encode()
                reply.narrowly = refusal.narrowly

        return STEP_FUNCTION(function)

    functions = (STEP_FUNCTION * len(steps))(*(wrap(*step) for step in steps))
    library().reprise_run.restype = c_bool
    return bool(library().reprise_run(request.encode(), functions, ctypes.byref(reply)))
