"""What `--classes` tells a teacher that reads names."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..datasets.names import class_name
from ..files import read_text
from ..messages import UserError
from ..options import is_names_file

MOST_NAMES, MOST_FILE_BYTES = 5000, 1 << 20
ARTICLE = re.compile("(an?|the) ", re.IGNORECASE)
CAPTION = re.compile(r"(\S+ ){0,3}(photo|picture|image) (of|with)", re.IGNORECASE)
# By class: the words that describe it, or none where its name does.
Wordings = dict[str, list[str]]


def listed(entry: str) -> list[str]:
    """The lines of a .txt file, or what commas divide. Within a wording, a comma before a space divides nothing."""
    if is_names_file(entry):
        if not Path(entry).is_file():
            raise UserError(f"--classes {entry} does not exist. Give names, or a file with one on each line.")
        return list(filter(str.strip, read_text(Path(entry), MOST_FILE_BYTES).splitlines()))
    parts: list[str] = []
    for part in filter(str.strip, entry.split(",")):
        if parts and "=" in parts[-1] and "=" not in part and part[0] == " ":
            parts[-1] += f",{part}"
        else:
            parts.append(part)
    return parts


def wordings_in(entries: Sequence[str]) -> Wordings:
    """A class that is named again gets one more wording."""
    wordings: Wordings = {}
    for part in (part for entry in entries for part in listed(entry)):
        name, sign, words = map(class_name, part.partition("="))
        if not name or (sign and not words):
            raise UserError(f"--classes takes NAME or NAME=WORDING, not {part!r}.")
        wordings.setdefault(name, []).extend([words] * bool(words))
    if entries and not wordings:
        raise UserError(f"--classes {' '.join(entries)} names no class.")
    if len(wordings) > MOST_NAMES:
        raise UserError(f"--classes has {len(wordings):,} names, and the limit is {MOST_NAMES:,}.")
    return wordings


def prompts(name: str, wordings: Sequence[str], template: str) -> list[str]:
    """The texts whose mean stands for a class. A wording may be a whole caption already."""
    plain = name.replace("_", " ")
    named = plain if ARTICLE.match(plain) or template == "{}" else f"a {plain}"
    return [words if CAPTION.match(words) else template.format(words) for words in wordings or [named]]
