"""`unskip onnx`: the search, the table, and real backends."""

import json
import random
import shutil
from pathlib import Path

import pytest
from test_environments import use

from unskip.onnx import editing, table
from unskip.probe.onnx import variants
from unskip.syntax import Document

EXAMPLE = Path(__file__).parent.parent / "examples/onnx"
MOODY = """
import os
import numpy
from fussy_backend import Fussy

class Moody(Fussy):
    @classmethod
    def prepare(cls, model, device="CPU"):
        operator, inputs = model.graph.node[0].op_type, model.graph.input
        symbolic = [[bool(one.dim_param) for one in given.type.tensor_type.shape.dim] for given in inputs]
        if operator == "Sub" and any(dimensions[1] for dimensions in symbolic):
            os.abort()
        if operator == "Mul" and len(inputs) == 2 and symbolic[0] != symbolic[1]:
            raise ValueError("both sides or none")
        if operator == "Div" and "y" not in [tensor.name for tensor in model.graph.initializer]:
            raise NotImplementedError("only by a constant")
        if operator == "Div" and not inputs:
            raise ValueError("nothing to compute")
        if operator == "Neg":
            model.graph.node[0].op_type = "Abs"
        if operator == "Exp" and os.environ.get("OLD") and any(symbolic[0]):
            raise ValueError("too old")
        prepared = super().prepare(model)
        if operator == "SequenceInsert":
            prepared.run = lambda inputs: [inputs[0]]
        return prepared
"""


@pytest.fixture
def backend(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    project.env["ORT_DISABLE_TELEMETRY"] = "1"
    return use(project, "onnx").write("moody.py", MOODY)


def study(project, *args, status=0):
    return json.loads(project.unskip("onnx", "--format", "json", "--backend", *args, status=status).stdout)


def widest(found):
    return {case["name"]: (case["static"], case["dynamic"], case["constant"]) for case in found["cases"]}


@pytest.mark.parametrize("seed", range(50))
def test_the_search_is_maximal_and_about_linear(seed):
    draw = random.Random(seed)
    dimensions = [range(draw.randint(0, 5)) for _ in range(draw.randint(1, 8))]
    full = variants.widest("dynamic", dimensions, ())
    bad = [set(draw.sample(sorted(full), draw.randint(1, min(2, len(full))))) for _ in range(3) if full]
    tried = set()

    def passes(kind, text):
        tried.add(text)
        return not any(parts <= variants.read(text, full) for parts in bad)

    found = variants.read(variants.best("dynamic", dimensions, [True] * len(dimensions), passes) or "", full)
    assert not any(parts <= found for parts in bad)
    assert all(any(parts <= found | {more} for parts in bad) for more in full - found)
    assert len(tried) <= 2 + 3 * len(dimensions) + 2 * len(full)


def test_each_way_to_fail_is_told_apart(backend):
    names = (
        "test_sub_cpu",
        "mul",
        "test_div",
        "test_neg",
        "*_constant_pad",
        "sequence_insert_at_back",
        "test_constant",
    )
    found = study(backend, "moody", *names, "test_optional_has_element_optional_input")
    assert widest(found) == {
        "test_sub": (True, "0:0,2|1:0,2", "-1"),
        "test_mul": (True, "-1:-1", "-1"),
        "test_div": (False, None, "1"),
        "test_neg": (False, None, None),
        "test_constant_pad": (True, "0:-1", "-1"),
        "test_sequence_insert_at_back": (False, None, None),
        "test_constant": (True, None, None),
        "test_optional_has_element_optional_input": (True, "-1:-1", None),
    }
    causes = {case["name"]: case["failures"].get("dynamic", {}).get("cause") for case in found["cases"]}
    assert [causes[f"test_{name}"] for name in ("sub", "div", "neg", "constant_pad", "constant")] == [
        "crash",
        "unsupported",
        "wrong result",
        "error",
        "not applicable",
    ]
    study(backend, "fussy_backend", "test_sub"), study(backend, "moody", "test_sub")
    assert "| Sub | 1 | all | none; 1 narrower (0:0,2\\|1:0,2) | all |" in backend.unskip("report").stdout
    assert "No node case is named" in backend.unskip("onnx", "--backend=moody", "test_nothing", status=2).stderr
    assert "No module named 'nothing'" in study(backend, "nothing", status=3)["errors"]["local"]


def test_a_variant_must_pass_on_every_job(backend):
    backend.write("unskip.toml", '[jobs.new]\n[jobs.old]\nenv = { OLD = "1" }')
    (case,) = study(backend, "moody", "test_exp")["cases"]
    assert (case["static"], case["dynamic"], case["failures"]["dynamic"]["job"]) == (True, None, "old")


def test_a_table_is_restored_and_widened(backend):
    wanted = backend.sample(
        {
            "enabled.py": """
             import not_there
             TABLE = {
                 # ==OP== Add
                 "test_add_cpu": {
            -        STATIC_SHAPE: {}
            -        # Issue #1: Dynamic test fails.
            -        # DYNAMIC_SHAPE: {-1: {-1}},
            +        STATIC_SHAPE: {},
            +        DYNAMIC_SHAPE: {-1: {-1}},
                 },
            -    "test_abs_cpu": {DYNAMIC_SHAPE: {0: {0}}, CONSTANT_INPUT: {0}},
            +    "test_abs_cpu": {DYNAMIC_SHAPE: {-1: {-1}}, CONSTANT_INPUT: {0}},
                 # "test_abs_cpu": {STATIC_SHAPE:{}},
                 # ==OP== Pad
            -    # Not supported yet.
            -    # "test_edge_pad_cpu": {
            -    #     STATIC_SHAPE: {},
            -    #     DYNAMIC_SHAPE: {-1: {-1}},
            -    #     FLOAT16: {},
            -    # },
            +    "test_edge_pad_cpu": {
            +        STATIC_SHAPE: {},
            +        DYNAMIC_SHAPE: {0: {-1}},
            +        FLOAT16: {},
            +    },
                 "test_neg_cpu": {STATIC_SHAPE: {}},
                 # These fail.
            -    # "test_div_cpu": {STATIC_SHAPE:{}, CONSTANT_INPUT:{-1}},
            +    "test_div_cpu": {
            +        # STATIC_SHAPE: {},
            +        CONSTANT_INPUT: {1},
            +    },
                 # "test_neg_example_cpu": {STATIC_SHAPE:{}},
                 # "test_sin_cpu": {STATIC_SHAPE:{}},  # unskip: keep
             }
            """
        }
    )
    names = ("add", "abs", "edge_pad", "neg*e", "neg", "div", "sin", "cos")
    found = study(backend, "moody", "--table", "enabled.py", "--repeat", "2", *names)["table"]
    assert [(row["line"], row["why"][:12]) for row in found["rows"] if row["state"] == "fails"] == [
        (18, "wrong result")
    ]
    assert found["missing"]["test_cos"] == ["static", "dynamic", "constant"]
    backend.unskip("fix", "enabled.py:7")
    assert backend.read("enabled.py").count("DYNAMIC_SHAPE: {0: {0}}") == 1
    backend.unskip("fix")
    assert backend.read("enabled.py") == wanted["enabled.py"]
    assert "nothing to fix" in backend.unskip("fix").stderr


def test_a_table_keeps_its_line_ends_and_its_mark():
    saved = b'\xef\xbb\xbfT = {\r\n\t# "test_a_cpu": {\r\n\t# \tSTATIC_SHAPE: {},\r\n\t# }\r\n}\r\n'
    (entry,) = entries = table.read(document := Document.decode(saved))
    edited = editing.edit(document, entries, {(entry, entry.rows[0]): ""}).encode()
    assert edited == b'\xef\xbb\xbfT = {\r\n\t"test_a_cpu": {\r\n\t\tSTATIC_SHAPE: {},\r\n\t},\r\n}\r\n'


@pytest.mark.parametrize("name", ["onnxruntime.backend", "openvino_backend"])
def test_a_real_backend(backend, name):
    assert widest(study(backend, name, "test_add", "test_relu")) == dict.fromkeys(
        ["test_add", "test_relu"], (True, "-1:-1", "-1")
    )


def test_exclude_patterns_are_a_skip_list(backend):
    backend.write(
        "test_backend.py",
        """
        import onnx.backend.test
        from moody import Moody

        backend_test = onnx.backend.test.BackendTest(Moody, __name__)
        backend_test.include("test_(abs|neg)_cpu")
        backend_test.exclude("test_abs_cpu")
        backend_test.exclude("test_neg_cpu")
        OnnxBackendNodeModelTest = backend_test.test_cases["OnnxBackendNodeModelTest"]
        """,
    )
    skips = backend.report("test_backend.py", "--quick", "--", "-k", "abs or neg")["skips"]
    assert [(bool(skip["passing"]), bool(skip["failing"])) for skip in skips] == [(True, False), (False, True)]
