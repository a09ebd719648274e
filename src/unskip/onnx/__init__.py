"""ONNX's node cases on a backend: the widest variant of each that passes, and the table that enables them."""
