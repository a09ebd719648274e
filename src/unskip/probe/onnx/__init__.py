"""The probe for ONNX's node cases. Only `variants` can be imported where onnx is not installed."""
