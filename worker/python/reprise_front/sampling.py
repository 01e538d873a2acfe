"""FlashInfer-Bench's check of a kernel that draws a token from each row of `probs`. No reference is
run: each token must be an allowed one, and over many calls they must come as often as is due."""

import math
import random
from collections.abc import Callable
from typing import Any

import torch

from . import values
from .calling import PROFILES_BY_NAME
from .definition import Definition
from .failure import (
    INCORRECT_NUMERICAL,
    INVALID_REFERENCE,
    POLICY_VIOLATION,
    RUNTIME_ERROR,
    Refusal,
)
from .package import Package
from .problem import Pair

NUCLEUS_SLACK = 0.05
PLAIN_CALLS = 30  # In a trial; the source makes 100 in all.
ROWS_PER_CALL = 10_000
DRAWS = 500_000  # For each row.
DRAWS_MIN = 2_000
DISTANCE_MAX = 0.2  # The total variation.
CHANCE = 0.02  # By which that may differ from what the source saw.


def allowed_tokens(name: str, probs: torch.Tensor, inputs: dict[str, Any]) -> torch.Tensor:
    """Ties at the k-th place are allowed. Each limit applies to the probabilities as given."""
    ordered, places = probs.sort(dim=-1, descending=True)
    allowed = torch.ones_like(probs, dtype=torch.bool)

    def per_row(limit: str) -> torch.Tensor:
        return torch.as_tensor(inputs[limit], device=probs.device).reshape(-1, 1)[: len(probs)]

    if "top_k" in name:
        k = per_row("top_k").long().expand(len(probs), 1)
        pivot = ordered.gather(1, (k - 1).clamp(0, probs.shape[1] - 1))
        allowed &= (probs >= pivot) | (k <= 0)
    if "top_p" in name:
        p = per_row("top_p").double()
        nucleus = ordered.cumsum(-1) <= (p + NUCLEUS_SLACK).to(probs.dtype)
        nucleus[:, 0] = True
        allowed &= torch.zeros_like(allowed).scatter(1, places, nucleus) | (p <= 0) | (p >= 1)
    return allowed


class Sampling(Definition):
    def __init__(self, package: Package, *rest: Any):
        if package.profile.startswith(PROFILES_BY_NAME):
            detail = "in 2025 FlashInfer-Bench checked and timed sampling in another way"
            raise Refusal(INVALID_REFERENCE, f"{detail}, which Reprise does not follow")
        super().__init__(package, *rest)

    def vary(self, inputs: list[Any]) -> list[Any]:
        """The same probabilities, for other tokens."""
        return [
            value.roll(random.randrange(1, max(2, value.shape[-1])), -1)
            if one.name == "probs"
            else value
            for one, value in zip(self.case.inputs, inputs, strict=True)
        ]

    def due(self, inputs: list[Any]) -> tuple[torch.Tensor, torch.Tensor]:
        """The allowed tokens of each row, and how often each is due."""
        named = {one.name: value for one, value in zip(self.case.inputs, inputs, strict=True)}
        probs = named["probs"].reshape(-1, named["probs"].shape[-1])
        allowed = allowed_tokens(self.package.name.lower(), probs, named)
        shares = probs.float() * allowed
        return allowed, shares / shares.sum(-1, keepdim=True)

    def tokens_in(self, outputs: Any, rows: int, vocabulary: int) -> torch.Tensor:
        """A column for each row of the case."""
        tokens = self.in_order(outputs, self.case.outputs, "solution", RUNTIME_ERROR)[0].flatten()
        if tokens.is_floating_point():
            raise Refusal("incorrect_dtype", "the tokens are not integers")
        if len(tokens) == 0 or len(tokens) % rows:
            raise Refusal("incorrect_shape", f"there are {len(tokens)} tokens for {rows} rows")
        if (outside := tokens[(tokens < 0) | (tokens >= vocabulary)]).numel():
            detail = f"the token {int(outside[0])} is outside the vocabulary of {vocabulary}"
            raise Refusal(INCORRECT_NUMERICAL, detail)
        return tokens.long().reshape(-1, rows)

    def refuse_forbidden(self, outputs: Any, allowed: torch.Tensor) -> None:
        tokens = self.tokens_in(outputs, *allowed.shape).T
        if (forbidden := (~allowed.gather(1, tokens)).nonzero()).numel():
            row, draw = forbidden[0].tolist()
            detail = f"the token {int(tokens[row, draw])} is not among those allowed in row {row}"
            raise Refusal(INCORRECT_NUMERICAL, detail)

    def check(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        self.refuse_forbidden(outputs, self.due(inputs)[0])
        return []

    def call(self, solution: Callable[..., Any], inputs: list[Any], copies: int) -> Any:
        """On that many copies of the batch, one after the other."""
        if self.package.solution.returns:
            return solution(*inputs)
        given = []
        for one in self.case.outputs:
            rows, *rest = one.shape or [1]
            shape = [copies * rows, *rest] if one.shape or copies > 1 else []
            given.append(torch.empty(shape, dtype=values.dtype_of(one), device=self.device))
        solution(*inputs, *given)
        return given

    def examine(self, solution: Callable[..., Any], make: Callable[[], list[Any]]) -> None:
        """Few draws make the distance look larger, not smaller. So once it is half of the limit,
        the rest of the source's draws are spared."""
        inputs = [one.clone() if torch.is_tensor(one) else one for one in make()]
        allowed, due = self.due(inputs)
        rows, vocabulary = due.shape
        copies = max(1, ROWS_PER_CALL // rows)
        many = [
            one.tile(copies, *[1] * (one.dim() - 1)) if torch.is_tensor(one) and one.dim() else one
            for one in inputs
        ]
        place = [one.name for one in self.case.inputs].index("probs")
        many[place] = many[place].reshape(-1, vocabulary)
        for _ in range(PLAIN_CALLS):
            self.refuse_forbidden(self.call(solution, inputs, 1), allowed)

        counts = torch.zeros_like(due, dtype=torch.int64)
        for calls in range(1, math.ceil(DRAWS / copies) + 1):
            tokens = self.tokens_in(self.call(solution, many, copies), rows, vocabulary).T
            counts.scatter_add_(1, tokens, torch.ones_like(tokens))
            distance = float((counts / (calls * copies) - due).abs().sum(-1).max()) / 2
            if calls * copies >= DRAWS_MIN and distance <= DISTANCE_MAX / 2:
                return
        if distance > DISTANCE_MAX:
            status = INCORRECT_NUMERICAL if distance > DISTANCE_MAX + CHANCE else POLICY_VIOLATION
            detail = f"differ from their probabilities by a total variation of {distance:.3f}"
            raise Refusal(status, f"the tokens {detail}, where {DISTANCE_MAX} is allowed")
