"""FlashInfer-Bench's check of dsa_topk_indexer, which picks the best tokens of each sequence. Their
order is free, and near ties may go either way. So it is their sorted scores that are compared.

A page of the key cache holds its tokens' fp8 values, and then a float32 scale for each token."""

from typing import Any

import torch

from .definition import Definition
from .failure import INCORRECT_NUMERICAL, Refusal
from .package import Operand
from .problem import Pair

CACHE = "k_index_cache_fp8"
SCALE_BYTES = 4
FP8_MAX = 448
MAGNITUDE_MIN = 1e-4


def scores_of(tokens: torch.Tensor, inputs: dict[str, Any]) -> torch.Tensor:
    """Sorted, with the padding last as -inf."""
    pages, page_size, _, width = inputs[CACHE].shape
    flat = inputs[CACHE].view(torch.uint8).reshape(pages, -1)
    codes, scales = flat.split([page_size * (width - SCALE_BYTES), page_size * SCALE_BYTES], 1)
    chosen = tokens.clamp(min=0).long()
    keys = codes.reshape(pages * page_size, -1)[chosen].view(torch.float8_e4m3fn).float()
    keys *= scales.contiguous().view(torch.float32).flatten()[chosen, None]
    by_head = (inputs["q_index_fp8"].float() @ keys.mT).relu()
    scores = (by_head * inputs["weights"][..., None]).sum(1)
    ordered: torch.Tensor = scores.masked_fill(tokens < 0, -torch.inf).sort(descending=True).values
    return ordered


def refuse_impossible(tokens: torch.Tensor, inputs: dict[str, Any]) -> None:
    """A token's number is its place in the whole cache. A negative one is padding."""
    page_size = inputs[CACHE].shape[1]
    listed = tokens[..., None] // page_size == inputs["block_table"][:, None]
    place = listed.byte().argmax(-1) * page_size + tokens % page_size
    foreign = (tokens >= 0) & ~(listed.any(-1) & (place < inputs["seq_lens"][:, None]))
    ordered = tokens.sort().values
    twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    for wrong, words in ((foreign, "a token that is not its own"), (twice, "a token twice")):
        if wrong.any():
            raise Refusal(INCORRECT_NUMERICAL, f"sequence {int(wrong.nonzero()[0, 0])} has {words}")


class Indexer(Definition):
    def draw(self, operand: Operand) -> Any:
        """Random bytes would be no valid scales, so the cache is quantised from normal keys."""
        if operand.name != CACHE or operand.shape is None:
            return super().draw(operand)
        pages, page_size, _, width = operand.shape
        shape = pages, page_size, width - SCALE_BYTES
        keys = torch.randn(shape, dtype=torch.bfloat16, device=self.device).float()
        scales = keys.abs().amax(-1, keepdim=True).clamp(min=MAGNITUDE_MIN) / FP8_MAX
        parts = (keys / scales).to(torch.float8_e4m3fn), scales
        packed = torch.cat([part.view(torch.int8).reshape(pages, -1) for part in parts], 1)
        return packed.reshape(operand.shape)

    def check(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        name, found, expected = super().check(inputs, outputs)[0]
        named = {one.name: value for one, value in zip(self.case.inputs, inputs, strict=True)}
        refuse_impossible(found, named)
        ours, theirs = scores_of(found, named), scores_of(expected, named)
        alike = ~ours.isfinite() & ((ours == theirs) | (ours.isnan() & theirs.isnan()))
        if not (alike | (ours.isfinite() & theirs.isfinite())).all():
            raise Refusal(INCORRECT_NUMERICAL, f"{name} has other padding than the reference's")
        scores = ours.masked_fill(alike, 0), theirs.masked_fill(alike, 0)
        return [Pair(f"the score of {name}", *scores)]
