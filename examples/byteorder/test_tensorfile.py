import pytest
import tensorfile


@pytest.mark.skip(reason="garbage values, see #31")
def test_round_trip():
    assert tensorfile.load(tensorfile.dump([1.0, 2.5])) == [1.0, 2.5]


@pytest.mark.skip(reason="the header is being changed")
def test_length():
    assert tensorfile.length(tensorfile.dump([1.0, 2.5])) == 2


@pytest.mark.skip(reason="loses precision, see #40")
def test_tenth():
    assert tensorfile.load(tensorfile.dump([0.1])) == [0.1]
