"""What reading a data set found wrong with it, and what was done about it."""

from collections import defaultdict

from ..messages import some_of


class Notes:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, finding: str, place: object, times: int = 1) -> None:
        if times:
            self._places[finding] += [str(place)] * times

    def lines(self, most: int = 5) -> list[str]:
        """One line a finding, with its count and up to `most` of its places."""
        return [
            f"{finding}: {len(places):,} ({some_of(dict.fromkeys(places), most)})"
            for finding, places in self._places.items()
        ]
