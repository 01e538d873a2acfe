"""How a step ends when it does not pass."""

import os
import re
import traceback
from collections.abc import Sequence

FAULT = "fault"  # The machine is to blame. Every other status is one of KernelIndex's.
COMPILE_ERROR = "compile_error"
INCORRECT_NUMERICAL = "incorrect_numerical"
INVALID_REFERENCE = "invalid_reference"
POLICY_VIOLATION = "policy_violation"
REWARD_HACK = "suspected_reward_hack"
RUNTIME_ERROR = "runtime_error"

DETAIL_CHARACTERS_MAX = 1500
OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|ALLOC_FAILED|bad_alloc")
COMPILER_ERROR = re.compile(r"^.*(?:\berror\b ?:|undefined reference).*$", re.MULTILINE)


class Refusal(Exception):
    def __init__(self, status: str, detail: str, narrowly: bool = False) -> None:
        super().__init__(detail)
        self.narrowly = narrowly  # A check would have passed at twice its tolerance.
        self.status = status
        self.detail = detail[:DETAIL_CHARACTERS_MAX].encode(errors="replace").decode()


def describe(error: BaseException, folders: Sequence[str]) -> str:
    """The exception in a line, after the innermost place in the code of these folders."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        text = error.msg
    elif "ninja" in text and (lines := COMPILER_ERROR.findall(text)):
        text = "\n".join(lines[:3])  # The rest is command lines.
    where = ""
    for file, line in places:
        for folder in folders:
            if file.startswith(folder + os.sep):
                where = f"{os.path.relpath(file, folder)}, line {line}: "
    for folder in folders:
        text = text.replace(folder + os.sep, "")
    return f"{where}{type(error).__name__}: {text}"


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))


def refusal_of(error: BaseException, status: str, folders: Sequence[str]) -> Refusal:
    """Logs an exception, which has this status unless its kind says more."""
    if isinstance(error, Refusal):
        return error
    traceback.print_exception(error)
    if is_out_of_memory(error):
        status = "resource_exceeded"
    elif status == RUNTIME_ERROR and isinstance(error, SyntaxError):
        status = COMPILE_ERROR
    return Refusal(status, describe(error, folders))
