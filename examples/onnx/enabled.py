"""Which of ONNX's cases the backend's test suite runs, and in which variants."""

STATIC_SHAPE, DYNAMIC_SHAPE, CONSTANT_INPUT = "static", "dynamic", "constant"

ENABLED = {
    # ==OP== Add
    "test_add_cpu": {
        STATIC_SHAPE: {},
        DYNAMIC_SHAPE: {0: {0}},
    },
    # ==OP== Pad
    "test_edge_pad_cpu": {
        STATIC_SHAPE: {},
        # Fails with dynamic shapes, see #12.
        # DYNAMIC_SHAPE: {-1: {-1}},
        CONSTANT_INPUT: {-1},
    },
}
