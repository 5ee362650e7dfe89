"""Reads JSON label files, and tells cheaply what one holds."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ...files import read_text
from ...messages import UserError

Content = TypeVar("Content")


def read_json(path: Path, kind: type[Content], description: str) -> Content:
    try:
        return msgspec.json.decode(read_text(path), type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        remedy = f"Mend it, or leave it out with --ignore {path.name}"
        raise UserError(f"{path} is not a valid {description}: {error}. {remedy}") from None


def is_list(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(1000).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")


def keys_of(path: Path) -> set[str]:
    """None for a list. A file that is not JSON at all is an error: it may be a split's cut-off labels."""
    return set() if is_list(path) else set(read_json(path, dict[str, msgspec.Raw], "JSON file"))
