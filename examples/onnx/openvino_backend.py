"""OpenVINO as an ONNX backend: `unskip onnx --backend openvino_backend`."""

import io
import sys

from onnx.backend.base import Backend, BackendRep

# OpenVINO's converter sends telemetry when it is imported. The runtime does without it.
sys.modules["openvino.tools.ovc"] = None
import openvino  # noqa: E402

CORE = openvino.Core()


class Compiled(BackendRep):
    def __init__(self, compiled, names):
        self.compiled = compiled
        self.names = names

    def run(self, inputs, **kwargs):
        # OpenVINO drops the inputs that it has no use for.
        given = dict(zip(self.names, inputs, strict=True))
        fed = [next(given[name] for name in port.names if name in given) for port in self.compiled.inputs]
        results = self.compiled.create_infer_request().infer(fed)
        return [results[port] for port in self.compiled.outputs]


class OpenVino(Backend):
    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        # By default it computes in bfloat16 where the processor can, and misses the cases' tolerances.
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1} if device == "CPU" else {}
        compiled = CORE.compile_model(CORE.read_model(io.BytesIO(model.SerializeToString())), device, settings)
        return Compiled(compiled, [given.name for given in model.graph.input])

    @classmethod
    def supports_device(cls, device):
        return device in CORE.available_devices
