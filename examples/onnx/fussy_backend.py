"""A stand-in for a compiler: ONNX's reference evaluator, but it must know the length of `pads` in advance."""

from onnx.backend.base import Backend, BackendRep
from onnx.reference import ReferenceEvaluator


class Prepared(BackendRep):
    def __init__(self, model):
        self.evaluator = ReferenceEvaluator(model)
        self.names = [given.name for given in model.graph.input]

    def run(self, inputs, **kwargs):
        return self.evaluator.run(None, dict(zip(self.names, inputs, strict=True)))


class Fussy(Backend):
    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        for given in model.graph.input:
            if given.name == "pads" and any(one.dim_param for one in given.type.tensor_type.shape.dim):
                raise ValueError("pads must have a known shape")
        return Prepared(model)

    @classmethod
    def supports_device(cls, device):
        return device == "CPU"
