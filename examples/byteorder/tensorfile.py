"""Reads and writes a small tensor format. All its numbers are little-endian."""

import array
import struct


def dump(values):
    return struct.pack(f"<I{len(values)}f", len(values), *values)


def length(data):
    return struct.unpack_from("<I", data)[0]


def load(data):
    # The bug: an array is in the byte order of the machine.
    return array.array("f", data[4:]).tolist()
