"""Input past a limit is refused by name. Input below it is read in full."""

import json

import pytest

SKIP = "import pytest\n@pytest.mark.skip\ndef test():\n    f()\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test_big.py", SKIP + "#" * 17 * 2**20, "limit of 16 MB"),
        ("test_deep.py", "import pytest\nX = " + "[" * 5000 + "pytest.mark.skip" + "]" * 5000, "limit of 200 levels"),
        ("skips.txt", "".join(f"test_{number}\n" for number in range(100_001)), "limit of 100,000 entries"),
    ],
    ids=["size", "nesting", "length"],
)
def test_past_a_limit(project, in_process, name, content, message):
    project.write(name, content.encode()).write("test_a.py", SKIP)
    output = in_process("list", "--format", "json")
    assert [skip["file"] for skip in json.loads(output.out)["skips"]] == ["test_a.py"]
    assert name in output.err
    assert message in output.err


def test_a_table_of_two_megabytes(project, listed):
    row = '    Op("op{0}", skips=(Info(unittest.skip("bug {0}"), "test_a"),), text="{1}"),\n'
    rows = "".join(row.format(number, "x" * 350) for number in range(5000))
    project.write("testing_table.py", f"import unittest\nTABLE = [\n{rows}]\n")
    assert len(listed()) == 5000
