"""Every test that pytest collected, selected or not."""

from __future__ import annotations

from collections.abc import Sequence

import pytest


class Items:
    """The base of the plugins that report on a collection."""

    def __init__(self) -> None:
        self.items: dict[str, pytest.Item] = {}
        self._deselected: set[str] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.items[item.nodeid] = item

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected.update(item.nodeid for item in items)

    def settle(self, selected: Sequence[pytest.Item]) -> None:
        """A hook may put new tests in the place of one, say one for each backend. That one is then no test."""
        added = {(item.path, item.name) for item in selected if item.nodeid not in self.items}
        gone = self.items.keys() - {item.nodeid for item in selected} - self._deselected if added else ()
        for name in [name for name in gone if (self.items[name].path, self.items[name].name) in added]:
            del self.items[name]
        self.items.update((item.nodeid, item) for item in selected)
