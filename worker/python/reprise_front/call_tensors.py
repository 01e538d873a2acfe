"""The tensors of one call. The trial fills, keeps and compares the pieces that are named here."""

import itertools
import math
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import returned, trees, values
from .bridge import Piece
from .device import Device
from .package import KERNELBOT, Case, Operand, Package
from .problem import Pair, Problem, type_name
from .trees import Layout

COMPARABLE = (*values.WIDE_FLOATS, "int64", "int32", "int16", "int8", "uint8", "bool")

AGAIN, NEW, QUIETLY = range(3)  # As enum staging in ../bridge.h.
KEPT, REPLACED, SEED, OTHER = range(4)  # As enum question in ../../trial/call_tensors.h.


def comparable(tensor: torch.Tensor) -> torch.Tensor:
    """Dense, and of a type that the trial can read."""
    if type_name(tensor.dtype).startswith("float4"):
        codes = tensor.view(torch.uint8).int()
        signed = [*values.FP4_MAGNITUDES, *(-size for size in values.FP4_MAGNITUDES)]
        table = torch.tensor(signed, dtype=torch.float32, device=tensor.device)
        return torch.stack([table[codes & 15], table[codes >> 4]], -1).contiguous()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    if type_name(tensor.dtype) not in COMPARABLE:
        tensor = tensor.float()
    return tensor.resolve_neg().contiguous()


def version_of(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


class CallTensors:
    """A solution never sees the inputs that were made, only copies in rooms that last."""

    def __init__(self, device: Device, package: Package, case: Case, shift_max: int, lasting: bool):
        self.device, self.case, self.shift_max = device, case, shift_max
        self.returns, self.fresh = package.solution.returns, package.fresh_inputs
        self.format = package.format
        self.lasting = lasting  # Calls on the same values get the same objects.
        self.made: list[Any] = []
        self.inputs: list[Any] = []
        self.replaced: list[Any] = []  # The inputs before a quiet change.
        self.moves: dict[int, int] = {}  # From each storage of the inputs to that of those made.
        self.pieces: list[Piece] = []
        self.placed: list[tuple[torch.Tensor, int]] = []  # Each input given, and its version.
        self.rooms: dict[int, torch.Tensor] = {}
        self.lent: dict[int, Any] = {}  # A weak reference to what was last given of each room.
        self.versions: dict[tuple[object, ...], torch.Tensor] = {}
        self.arguments: list[Any] = []
        self.retired: list[Any] = []  # Earlier arguments, held so that no id comes back.
        self.results: list[Any] = []
        self.kept_inputs: list[Any] = []
        self.kept_outputs: Any = None  # Layouts, in the place of tensors.
        self.restored: dict[int, torch.Tensor] = {}
        self.dropped: list[Any] = []  # Freeing a tensor gives up the lock, so it is put off.
        self.compared: list[Pair] = []

    def room(self, index: int, size: int, shift: int, device: torch.device) -> torch.UntypedStorage:
        """A storage of its own, since some kernels take a tensor's offset in it for 0.

        Where the source makes new tensors for each sample, an address that the solution still
        holds never comes back with other values, and a cache may rely on that."""
        if self.fresh and index in self.lent and not self.lent[index].expired():
            del self.rooms[index]
        room = self.rooms.get(index)
        if room is None or len(room) < size + self.shift_max or room.device != device:
            room = torch.empty(size + self.shift_max, dtype=torch.uint8, device=device)
            self.rooms[index] = room
        part: torch.UntypedStorage = room.untyped_storage()[shift : shift + size]
        self.lent[index] = StorageWeakRef(part)  # type: ignore[no-untyped-call]
        return part

    def successor(self, index: int, layout: Layout) -> torch.Tensor:
        """An empty tensor that goes on with the `_version` of the last call's input. A cache that
        asks PyTorch whether that input has changed is told the truth."""
        key = index, layout.dtype, layout.device
        if key not in self.versions:
            self.versions[key] = torch.empty(0, dtype=layout.dtype, device=layout.device)
        return self.versions[key].detach()

    def offer(self, made: list[Any]) -> list[Piece]:
        """Holds the next inputs. Returns the pieces, if only their values would change."""
        self.made, self.replaced = made, []
        if not self.lasting:
            return []
        (old_form, old), (new_form, new) = trees.form_of(self.inputs), trees.form_of(made)
        self.moves = dict(zip(old, new, strict=False))
        return self.pieces if old_form == new_form else []

    def stage(self, shift: int, staging: int) -> list[Piece]:
        # The graph that leaves the solution out keeps the last result.
        self.results = [] if self.fresh else self.results[-1:]
        self.compared, self.dropped = [], []
        if staging == QUIETLY:
            self.replaced = self.inputs
            for piece in self.pieces:
                piece.model = piece.model and self.moves[piece.model]
        if staging != AGAIN:
            self.inputs, self.made = self.made, []
        if staging == NEW or not self.lasting:
            self.pieces = self.place(shift)
        else:
            self.announce_undoing()
        return self.pieces

    def announce_undoing(self) -> None:
        """The trial undoes what a solution wrote to an input, and PyTorch must know of that."""
        for index, (tensor, version) in enumerate(self.placed):
            if version_of(tensor) != version:
                torch.autograd.graph.increment_version(tensor)
                self.placed[index] = tensor, version_of(tensor)

    def place(self, shift: int) -> list[Piece]:
        """Makes new argument objects. Inputs that share memory still do."""
        if self.lasting:
            self.retired.append(self.arguments)
        self.arguments, self.placed = [], []
        places = itertools.count()
        pieces: list[Piece] = []
        rooms: dict[int, torch.UntypedStorage] = {}

        def lend(tensor: torch.Tensor) -> torch.Tensor:
            layout, storage = trees.layout_of(tensor), tensor.untyped_storage()
            model = storage.data_ptr()
            if not layout.size:
                return layout.view(torch.empty(0, device=tensor.device).untyped_storage())
            if model not in rooms:
                room = rooms[model] = self.room(len(pieces), storage.nbytes(), shift, tensor.device)
                on_host = tensor.device != self.device.torch_device
                pieces.append(Piece(room.data_ptr(), model, storage.nbytes(), on_host=on_host))
            empty = self.successor(next(places), layout)
            view = layout.view(rooms[model], layout.address - model, empty)
            if self.lasting:
                self.placed.append((view, version_of(view)))
            return view.requires_grad_(tensor.requires_grad)

        def give(output: Operand) -> torch.Tensor:
            meta = torch.empty(output.shape or [], dtype=values.dtype_of(output), device="meta")
            size = math.prod(meta.shape) * meta.dtype.itemsize
            room = self.room(len(pieces), size, shift, self.device.torch_device)
            pieces.append(Piece(room.data_ptr(), None, size, dtype=output.dtype.encode()))
            return trees.layout_of(meta).view(room)

        arguments = []
        for index, value in enumerate(self.inputs):
            first = len(pieces)
            arguments.append(trees.map_tensors(lend, value))
            for piece in pieces[first:] if self.case.inputs else ():
                piece.name = self.case.inputs[index].name.encode()
                piece.read_only = self.case.inputs[index].read_only
        self.arguments = arguments + (
            [] if self.returns else [give(one) for one in self.case.outputs]
        )
        return pieces

    def kept_layouts(self) -> list[Layout]:
        leaves: list[Any] = []
        trees.map_leaves(leaves.append, self.kept_outputs)
        return [leaf for leaf in leaves if isinstance(leaf, Layout)]

    def collect(self, keep: bool) -> list[Piece]:
        """Nothing here gives up Python's lock, which would let a solution's thread finish."""
        result = self.results[-1] if self.returns else self.arguments[len(self.inputs) :]
        layouts = returned.layouts_of(result, self.format, self.case)
        if not keep:
            return []
        self.kept_outputs = layouts
        self.dropped, self.kept_inputs = self.kept_inputs, self.inputs
        here = self.device.torch_device
        return [
            Piece(one.address, None, one.size, on_host=one.device != here)
            for one in self.kept_layouts()
        ]

    def restore(self) -> list[Piece]:
        self.restored = {id(one): self.device.empty(one.size) for one in self.kept_layouts()}
        return [Piece(memory.data_ptr(), None, len(memory)) for memory in self.restored.values()]

    def check(self, problem: Problem, question: int) -> list[Piece]:
        def rebuild(leaf: Any) -> Any:
            if not isinstance(leaf, Layout):
                return leaf
            return leaf.view(self.restored.pop(id(leaf)).untyped_storage()).to(leaf.device)

        inputs = self.replaced if question == REPLACED else self.kept_inputs
        inputs, self.kept_inputs = trees.map_tensors(trees.clone, inputs), []
        check = problem.check_other if question == OTHER else problem.check
        versions = [(one, version_of(one)) for one in trees.tensors_in(inputs)]
        pairs = check(inputs, trees.map_leaves(rebuild, self.kept_outputs))
        changed = self.format != KERNELBOT and any(version_of(one) != was for one, was in versions)
        self.compared = [
            Pair(name, comparable(found), comparable(expected)) for name, found, expected in pairs
        ]
        return [
            Piece(
                found.data_ptr(),
                expected.data_ptr(),
                found.nbytes,
                name.encode(),
                type_name(found.dtype).encode(),
                changed_inputs=changed,
            )
            for name, found, expected in self.compared
        ]
