"""ONNX's node cases, and each one's model in a variant."""

from __future__ import annotations

import contextlib
import os
import pickle
import warnings
from typing import Any

import numpy
import onnx
from onnx import numpy_helper

from ..overlay import write_whole
from .variants import Variant

_INITIALIZERS_APART = 4
"""The first IR version in which an initializer need not be an input as well."""


def load(cache: str) -> tuple[dict[str, dict[str, Any]], dict[str, bytes]]:
    """What each case is like, and the case, still packed. Making them takes seconds, so they are kept."""
    path = os.path.join(cache, f"onnx-{onnx.__version__}-numpy-{numpy.__version__}-{numpy.little_endian}")
    with contextlib.suppress(OSError, pickle.UnpicklingError, EOFError), open(path, "rb") as stream:
        kept: tuple[dict[str, dict[str, Any]], dict[str, bytes]] = pickle.load(stream)
        return kept
    from onnx.backend.test.case import node

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = node.collect_testcases(None)
    found = (
        {case.name: _describe(case) for case in cases},
        {case.name: pickle.dumps((case.model, case.data_sets, case.rtol, case.atol), 4) for case in cases},
    )
    with contextlib.suppress(OSError):
        write_whole(path, pickle.dumps(found, 4))
    return found


def _dimensions(kind: Any) -> Any:
    """Those of a tensor, or of the tensors in a sequence or an optional."""
    for container in ("sequence_type", "optional_type"):
        if kind.HasField(container):
            return _dimensions(getattr(kind, container).elem_type)
    return kind.tensor_type.shape.dim if kind.HasField("tensor_type") else ()


def _describe(case: Any) -> dict[str, Any]:
    graph = case.model.graph
    return {
        "operator": graph.node[0].op_type if len(graph.node) == 1 and "_expanded" not in case.name else "",
        "dimensions": [
            [number for number, one in enumerate(_dimensions(given.type)) if one.HasField("dim_value")]
            for given in graph.input
        ],
        "tensors": [given.type.HasField("tensor_type") for given in graph.input],
    }


def plain(value: Any) -> Any:
    """A value as a backend takes it. It is a copy, since a backend may write to its inputs."""
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if isinstance(value, onnx.TensorProto):
        value = numpy_helper.to_array(value)
    return None if value is None else numpy.array(value)


def varied(model: Any, inputs: list[Any], kind: str, variant: Variant) -> tuple[Any, list[Any]]:
    """The model, and the inputs that are left to feed."""
    new = onnx.ModelProto()
    new.CopyFrom(model)
    graph, numbers = new.graph, {number for number, _ in variant}
    if kind == "dynamic":
        for number, one in variant:
            _dimensions(graph.input[number].type)[one].dim_param = f"input{number}_dim{one}"
        # From fixed shapes further on, a backend could work the inputs' out again.
        for other in (*graph.output, *graph.value_info):
            for dimension in _dimensions(other.type):
                dimension.Clear()
    elif kind == "constant":
        for number in sorted(numbers):
            value = inputs[number]
            tensor = graph.initializer.add()
            tensor.CopyFrom(value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(plain(value)))
            tensor.name = graph.input[number].name
        for number in sorted(numbers, reverse=True):
            del graph.input[number]
        new.ir_version = max(new.ir_version, _INITIALIZERS_APART)
    return new, [plain(value) for number, value in enumerate(inputs) if kind != "constant" or number not in numbers]


def differs(old: Any, new: Any, kind: str, variant: Variant) -> bool:
    """Whether the model, as a backend would read it from its bytes, is the variant that it is said to be."""
    before, after = old.graph, onnx.load_from_string(new.SerializeToString()).graph
    if kind == "dynamic":
        pairs = [[_dimensions(graph.input[n].type)[one] for graph in (before, after)] for n, one in variant]
        return bool(pairs) and all(was.HasField("dim_value") and now.dim_param for was, now in pairs)
    names = {before.input[number].name for number, _ in variant}
    fixed = {tensor.name for tensor in after.initializer} - {given.name for given in after.input}
    return bool(names) and names <= fixed
