"""Reads XML label files."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from ...messages import UserError

MAX_XML_BYTES = 50_000_000
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_xml(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_XML_BYTES // 10**6} MB for an XML file.")
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ParseError, ValueError, LookupError) as error:
        remedy = f"Mend it, or leave it out with --ignore {path.name}"
        raise UserError(f"{path} is not valid XML: {error}. {remedy}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def is_whole_set(path: Path) -> bool:
    """CVAT's one file starts with <annotations>, and a VOC picture's with <annotation>."""
    with path.open("rb") as file:
        return bool(re.search(rb"<annotations[\s>]", file.read(1000), re.IGNORECASE))


def number_at(text: str | None, what: str, path: Path) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        raise UserError(f"{path} has {text or ''!r} for {what}, where a number such as 12 or 12.5 belongs.") from None
