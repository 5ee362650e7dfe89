"""What reading a data set found wrong with it, and what was done about it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..messages import UserError, some_of


class NoLabels(UserError):
    """The data has no labels of the kind that was looked for."""


class Notes:
    def __init__(self, root: Path) -> None:
        self._prefix = f"{root}{os.sep}"
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, finding: str, *places: object) -> None:
        self.add_each(finding, places)

    def add_each(self, finding: str, places: Iterable[object]) -> None:
        if listed := list(map(str, places)):
            self._places[finding] += listed

    def places(self) -> set[str]:
        return {place for places in self._places.values() for place in places}

    def lines(self, most: int = 5) -> list[str]:
        """One line a finding, with its count and up to `most` of its places."""
        return [
            f"{finding}: {len(places):,} ({some_of(dict.fromkeys(places), most).replace(self._prefix, '')})"
            for finding, places in self._places.items()
        ]
