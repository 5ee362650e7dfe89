"""Google Takeout: a JSON file beside each photo has its position, which the photo itself often lacks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from ...threads import in_order
from ..dataset import Reading, examples_of
from ..index import Folder, spelling
from ..notes import Notes
from .exif import exif_place
from .json_file import keys_of, read_json
from .positions import with_sound_positions

# Google cuts a photo's name to about this length, and its JSON file's sooner.
CUT_LENGTH = 46
# The second photo of a name is IMG(1).jpg, and its file IMG.jpg(1).json.
NUMBERED = re.compile(r"(.*?)(\(\d+\))?")
EDITED = re.compile(r"-(edited|bearbeitet|modifié|editado|modificato|bewerkt|effects)$")


class _Position(msgspec.Struct):
    latitude: float = 0
    longitude: float = 0


class _Sidecar(msgspec.Struct, rename="camel"):
    title: str = ""
    geo_data: _Position = msgspec.field(default_factory=_Position)
    geo_data_exif: _Position = msgspec.field(default_factory=_Position)


def read(folder: Folder) -> Iterator[Reading]:
    sources = [] if folder.file else [path for path in folder.files(".json") if "geoData" in folder.once(keys_of, path)]
    if not sources:
        return
    places: dict[tuple[Path, str, str], dict[str, tuple[float, float]]] = defaultdict(dict)
    for path in sources:
        about = read_json(path, _Sidecar, "Google Takeout file")
        stem, suffix = Path(about.title).stem, Path(about.title).suffix
        name, number = _numbered(path.stem)
        position = about.geo_data if about.geo_data != _Position() else about.geo_data_exif
        if position != _Position():
            for key in {_key(path.parent, stem, number), _key(path.parent, name.partition(suffix or ".")[0], number)}:
                places[key][suffix.lower()] = position.latitude, position.longitude

    def place(file: str) -> tuple[float, ...]:
        path = Path(file)
        stem, number = _numbered(path.stem)
        for name, copy in ((path.stem, ""), (stem, number), (EDITED.sub("", spelling(stem)), number)):
            if found := places.get(_key(path.parent, name, copy)):
                return found.get(path.suffix.lower(), next(iter(found.values())))
        return exif_place(file)

    examples = examples_of(folder.pictures, np.array(list(in_order(place, folder.pictures))).reshape(-1, 2))
    reading = Reading("Google Takeout", sources, examples, folder.splits_of(folder.pictures), Notes(folder.root))
    yield with_sound_positions(reading, folder)


def _numbered(name: str) -> tuple[str, str]:
    match = NUMBERED.fullmatch(name)
    return (match[1], match[2] or "") if match else (name, "")


def _key(folder: Path, stem: str, number: str) -> tuple[Path, str, str]:
    return folder, re.sub(r"\W", "_", spelling(stem))[:CUT_LENGTH], number
