"""A case of a SOL-ExecBench or FlashInfer-Bench definition."""

import json
from types import ModuleType
from typing import Any

import torch

from . import calling, tensor_file, values
from .failure import INVALID_REFERENCE, RUNTIME_ERROR, Refusal
from .loading import function_of
from .package import FLASHINFER, SOL, Case, Operand, Package
from .problem import Pair, Problem, refuse_other_form


class Definition(Problem):
    def __init__(self, package: Package, module: ModuleType, case: Case, device: torch.device):
        self.package, self.module, self.case, self.device = package, module, case, device
        self.scalars = {
            one.name: json.loads(one.value) for one in case.inputs if one.source == "scalar"
        }
        self.from_files = {
            one.name: tensor_file.load(package, one).to(device)
            for one in case.inputs
            if one.source == "file"
        }

    def draw(self, operand: Operand) -> Any:
        rule = values.by_name if self.package.format == SOL else values.by_type
        tensor = rule(operand, self.device)
        if operand.shape is None:
            return tensor.item()
        is_probabilities = self.package.op_type == "sampling" and operand.name == "probs"
        return tensor.softmax(-1) if is_probabilities else tensor

    def make_custom(self) -> dict[str, Any]:
        names = [one.name for one in self.case.inputs if one.source == "custom"]
        if not names:
            return {}
        function = function_of(self.module, self.package.reference, self.package.custom_inputs)
        made = function({**self.case.axes, **self.scalars}, self.device)
        if missing := [name for name in names if name not in made]:
            raise Refusal(INVALID_REFERENCE, f"{self.package.custom_inputs} made no {missing[0]}")
        return {
            name: made[name].to(self.device) if isinstance(made[name], torch.Tensor) else made[name]
            for name in names
        }

    def may_be_fixed(self) -> bool:
        return all(one.source != "random" for one in self.case.inputs)

    def make(self, seed: int) -> list[Any]:
        given = {**self.scalars, **self.from_files, **self.make_custom()}
        return [
            given[one.name] if one.name in given else self.draw(one) for one in self.case.inputs
        ]

    def in_order(
        self, result: Any, outputs: list[Operand], code: str, status: str
    ) -> list[torch.Tensor]:
        if isinstance(result, dict):
            result = [result.get(one.name) for one in outputs]
        elif not isinstance(result, tuple | list):
            result = [result]
        elif self.package.format == FLASHINFER and len(result) == 1 < len(outputs):
            result = result[0] if isinstance(result[0], tuple | list) else result
        if len(result) != len(outputs):
            raise Refusal(status, f"the {code} returned {len(result)} outputs, not {len(outputs)}")
        tensors = []
        for one, value in zip(outputs, result, strict=True):
            if value is None:
                raise Refusal(status, f"the {code} returned nothing for {one.name}")
            if not isinstance(value, torch.Tensor):
                try:
                    value = torch.tensor(value, dtype=values.dtype_of(one))
                except (TypeError, ValueError, RuntimeError, OverflowError) as error:
                    detail = f"what the {code} returned for {one.name} is no {one.dtype}: {error}"
                    raise Refusal(status, detail) from error
            tensors.append(value.detach().to(self.device))
        return tensors

    def outputs_in(self, result: Any) -> list[Operand]:
        """FlashInfer-Bench lets sparse attention leave out its second output."""
        package = self.package
        lenient = package.format == FLASHINFER and package.name.startswith("dsa_sparse_attention")
        alone = not isinstance(result, tuple | list | dict) or len(result) == 1
        return self.case.outputs[:1] if lenient and alone else self.case.outputs

    def check(self, inputs: list[Any], outputs: Any) -> list[Pair]:
        reference = function_of(self.module, self.package.reference, self.package.reference.symbol)
        result = calling.reference_entry(self.package, reference)(*inputs)
        outputs = calling.in_references_order(self.package, outputs, result)
        operands = self.outputs_in(outputs)
        founds = self.in_order(outputs, operands, "solution", RUNTIME_ERROR)
        expecteds = self.in_order(result, self.case.outputs, "reference", INVALID_REFERENCE)
        pairs = []
        for one, found, expected in zip(operands, founds, expecteds, strict=False):
            try:
                refuse_other_form(one.name, found, expected)
            except Refusal as refusal:
                if (list(found.shape), found.dtype) != (one.shape or [], values.dtype_of(one)):
                    raise
                detail = f"the reference contradicts the definition: {refusal.detail}"
                raise Refusal(INVALID_REFERENCE, detail) from refusal
            pairs.append(Pair(one.name, found, expected))
        return pairs
