"""Prints lines and aligned columns."""

from collections.abc import Sequence

from ..messages import printable


def show(*parts: object, sep: str = " ") -> None:
    print(*map(printable, parts), sep=sep, flush=True)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = [[printable(cell) for cell in row] for row in [columns, *rows]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for first, *rest in table:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="   ")
