"""Makes the package of a seed."""

import copy
import random
from dataclasses import dataclass

from differences import LENIENT, STRICT
from draft import Draft, plain_draft
from traits import FAILS, OPEN, TRAITS

# In the order in which they are applied: a later one may rely on the operands being known.
GROUP_CHANCES = {
    "axes": 0.35,
    "inputs": 0.5,
    "values": 0.5,
    "files": 0.3,
    "result": 0.4,
    "call": 0.35,
    "documents": 0.4,
}
LENIENT_CHANCE, STRICT_CHANCE = 0.04, 0.02


@dataclass
class Sample:
    draft: Draft
    traits: list[str]
    passes: bool | None  # At its source, where the traits tell.
    twin: Draft | None = None  # The same, without a lenient difference.
    is_strict: bool = False


def choose(traits, source, rng):
    fitting = [one for one in traits if source in one.sources]
    return rng.choices(fitting, [one.weight for one in fitting])[0]


def generate(source, seed):
    rng = random.Random(f"{source} {seed}")
    draft = plain_draft(source, rng)
    if rng.random() < STRICT_CHANCE:
        strict = choose(STRICT, source, rng)
        strict.apply(draft, rng)
        return Sample(draft, [strict.name], True, is_strict=True)

    names, outlooks = [], set()
    for group, chance in GROUP_CHANCES.items():
        if rng.random() < chance:
            chosen = choose([one for one in TRAITS if one.group == group], source, rng)
            names.append(chosen.name)
            outlooks.add(chosen.apply(draft, rng))
    sample = Sample(
        draft, names, False if FAILS in outlooks else None if OPEN in outlooks else True
    )
    if rng.random() < LENIENT_CHANCE:
        lenient = choose(LENIENT, source, rng)
        sample.twin = copy.deepcopy(draft)
        lenient.apply(draft, rng)
        names.append(lenient.name)
    return sample
