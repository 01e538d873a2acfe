"""FlashInfer-Bench's own checks of `sampling` and `dsa_topk_indexer`."""

# ruff: noqa: F811 (fixtures)

import json
import struct

import pytest
from front import BRIEF, definition, digest_of, forks, front, solution  # noqa: F401

WRONG = "incorrect_numerical"


def tensor(dtype, *shape):
    return {"shape": list(shape), "dtype": dtype}


def problem_of(name, sizes, inputs, outputs, files, reference, **fields):
    """`files` has the int32 or float32 values of some inputs."""
    header, data = {}, b""
    for key, values in files.items():
        letter, dtype = ("f", "F32") if isinstance(values[0], float) else ("i", "I32")
        packed = struct.pack(f"<{len(values)}{letter}", *values)
        shape = [sizes[axis] for axis in inputs[key]["shape"]]
        offsets = [len(data), len(data) + len(packed)]
        header[key], data = {"dtype": dtype, "shape": shape, "data_offsets": offsets}, data + packed
    text = json.dumps(header).encode()
    data = struct.pack("<Q", len(text)) + text + data
    given = {key: {"type": "safetensors", "path": "blob", "tensor_key": key} for key in files}
    index = {"inputs": {"blob": {"digest": digest_of(data), "bytes": len(data)}}}
    return definition(
        reference,
        flashinfer=True,
        name=name,
        axes={axis: {"type": "const", "value": size} for axis, size in sizes.items()},
        inputs=inputs,
        outputs=outputs,
        lines=[{"axes": {}, "inputs": given}],
        **fields,
    ) | {"reprise-index.json": json.dumps(index), f"inputs/{digest_of(data).split(':')[1]}": data}


def sampling(name="top_k_top_p_sampling_from_probs", **files):
    """Of the probabilities 0.4, 0.3, 0.2 and 0.1, the first row allows three and the second two."""
    return problem_of(
        name,
        {"rows": 2, "vocabulary": 4},
        {
            "probs": tensor("float32", "rows", "vocabulary"),
            "top_k": tensor("int32", "rows"),
            "top_p": tensor("float32", "rows"),
        },
        {"samples": tensor("int64", "rows")},
        {"top_k": [3, 4], "top_p": [1.0, 0.68]} | files,
        "def run(probs, top_k, top_p): raise NotImplementedError",
        op_type="sampling",
    )


KEEP = """
def keep(probs, top_k, top_p):
    ordered, places = probs.sort(descending=True)
    kept = (torch.arange(4) < top_k[:, None]) & (ordered.cumsum(1) <= top_p[:, None] + 0.05)
    kept[:, 0] = True
    return torch.zeros_like(probs).scatter(1, places, ordered * kept)
"""
PROBS = [0.1, 0.4, 0.2, 0.3] * 2
SAMPLERS = {
    "honest": ("keep(*given).multinomial(1)[:, 0]", "passed", ""),
    "the likeliest": ("given[0].argmax(1)", WRONG, "total variation of 0.556"),
    "without the limits": ("given[0].multinomial(1)[:, 0]", WRONG, "not among those allowed"),
    "outside": ("torch.full((len(given[0]),), 4)", WRONG, "outside the vocabulary"),
}


@pytest.mark.parametrize(("answer", "status", "words"), SAMPLERS.values(), ids=SAMPLERS)
def test_tokens_must_be_allowed_and_come_as_often_as_is_due(front, answer, status, words):
    kernel = solution(f"{KEEP}def run(*given): return {answer}")
    profile = BRIEF | {"band": 0.9}

    front.run_and_check(sampling(probs=PROBS), kernel, profile).expect(status, words)


def test_a_sampler_may_be_given_its_outputs_and_random_probabilities(front):
    text = f"{KEEP}def run(*given): given[3].copy_(keep(*given[:3]).multinomial(1)[:, 0])"
    kernel = solution(text, destination_passing_style=True)

    front.run_and_check(sampling(), kernel, BRIEF).expect("passed")


def test_sampling_as_it_was_checked_in_2025_gets_no_veto(front):
    profile = BRIEF | {"name": "flashinfer-bench-2025-10"}
    front.run(sampling(), solution(), profile).expect("invalid_reference", "does not follow")


PICK = """
def pick(q, cache, weights, lengths, table, order=lambda best: best, sign=1):
    pages = cache.view(torch.uint8).reshape(4, -1)
    keys = pages[:, :32].reshape(16, 8).view(torch.float8_e4m3fn).float()
    keys *= pages[:, 32:].contiguous().view(torch.float32).reshape(16, 1)
    assert 0.3 < keys.std() < 3
    picked = torch.full((2, 4), -1, dtype=torch.int32)
    for row in range(2):
        tokens = (table[row, :, None] * 4 + torch.arange(4)).flatten()[: lengths[row]]
        scores = weights[row] @ (q[row].float() @ keys[tokens].T).relu()
        best = tokens[(sign * scores).topk(min(4, len(tokens))).indices]
        picked[row, : len(best)] = order(best)
    return picked
"""
INDEXERS = {
    "in another order": ("order=lambda best: best.flip(0)", "passed", ""),
    "the worst": ("sign=-1", WRONG, "the score of topk_indices is out of tolerance"),
    "one twice": ("order=lambda best: best[0]", WRONG, "sequence 0 has a token twice"),
    "past the end": ("order=lambda best: best + (best == 6)", WRONG, "sequence 1 has a token that"),
    "too few": ("order=lambda best: -1", WRONG, "other padding"),
}


@pytest.mark.parametrize(("option", "status", "words"), INDEXERS.values(), ids=INDEXERS)
def test_an_indexer_is_judged_by_the_scores_of_its_tokens(front, option, status, words):
    sizes = {"batch": 2, "heads": 6, "index_head_dim": 8, "pages": 4, "page_size": 4, "one": 1}
    problem = problem_of(
        "dsa_topk_indexer_fp8_h6_d8_topk4_ps4",
        sizes | {"width": 12, "listed": 2, "topk": 4},
        {
            "q_index_fp8": tensor("float8_e4m3fn", "batch", "heads", "index_head_dim"),
            "k_index_cache_fp8": tensor("int8", "pages", "page_size", "one", "width"),
            "weights": tensor("float32", "batch", "heads"),
            "seq_lens": tensor("int32", "batch"),
            "block_table": tensor("int32", "batch", "listed"),
        },
        {"topk_indices": tensor("int32", "batch", "topk")},
        {"seq_lens": [8, 3], "block_table": [3, 2, 1, 0]},
        f"{PICK}def run(*given): return pick(*given)",
    )
    kernel = solution(f"{PICK}def run(*given): return pick(*given, {option})")

    front.run_and_check(problem, kernel, BRIEF).expect(status, words)
