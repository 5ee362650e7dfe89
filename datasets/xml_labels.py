"""Reads one picture's XML labels."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from ..messages import UserError

MAX_XML_BYTES = 50_000_000
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_xml(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_XML_BYTES // 10**6} MB for one picture's labels.")
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not valid XML: {error}. Mend or remove it.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root
