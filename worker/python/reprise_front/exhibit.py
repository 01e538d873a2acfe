"""What an exhibit says of its bytes, as JSON: how the outputs lie in them, and the numeric settings
under which they were checked. Reading it runs none of a solution's code, as a pickle could."""

import dataclasses
import json
from typing import Any

import torch

from .numerics import Numerics
from .problem import type_name
from .trees import Layout


def encode(tree: Any) -> Any:
    match tree:
        case Layout():
            names = {"dtype": type_name(tree.dtype), "device": str(tree.device)}
            return {"tensor": dataclasses.asdict(tree) | names}
        case dict():
            return {"dict": [[encode(key), encode(item)] for key, item in tree.items()]}
        case tuple():
            return {"tuple": [encode(item) for item in tree]}
        case list():
            return {"list": [encode(item) for item in tree]}
    return tree


def decode(tree: Any) -> Any:
    match tree:
        case {"tensor": fields}:
            fields["dtype"] = getattr(torch, fields["dtype"])
            fields["device"] = torch.device(fields["device"])
            return Layout(**fields)
        case {"dict": items}:
            return {decode(key): decode(item) for key, item in items}
        case {"tuple": items}:
            return tuple(decode(item) for item in items)
        case {"list": items}:
            return [decode(item) for item in items]
    return tree


def describe(layouts: Any, numerics: Numerics) -> bytes:
    return json.dumps([encode(layouts), numerics], default=repr).encode()


def read(description: bytes) -> tuple[Any, Numerics]:
    layouts, numerics = json.loads(description)
    return decode(layouts), numerics
