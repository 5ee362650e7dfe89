"""What reading a data set found wrong with it, and what was done about it."""

from collections import defaultdict
from collections.abc import Iterable

from ..messages import UserError, some_of


class NoLabels(UserError):
    """The data has no labels of the kind that was looked for."""


class Notes:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, finding: str, place: object, times: int = 1) -> None:
        if times:
            self._places[finding] += [str(place)] * times

    def add_each(self, finding: str, places: Iterable[object]) -> None:
        for place in places:
            self.add(finding, place)

    def lines(self, most: int = 5) -> list[str]:
        """One line a finding, with its count and up to `most` of its places."""
        return [
            f"{finding}: {len(places):,} ({some_of(dict.fromkeys(places), most)})"
            for finding, places in self._places.items()
        ]
