"""What names a YOLO set's classes and splits: data.yaml, Darknet's .data file, and lists of names."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ...files import read_text, walk
from ...inference.pictures import is_picture
from ...messages import UserError, some_of
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from ..split_names import split_of_value
from .split_lists import lines_of

Names = dict[int, str]
NAME_FILES = ("classes.txt", "_darknet.labels", "labels.txt")
MAX_SETTINGS_BYTES = 5 << 20


@dataclass
class Settings:
    sources: list[Path] = field(default_factory=list)
    """The settings file, if there is one, and the lists that were read with it."""
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def keypoints(self) -> bool:
        return "kpt_shape" in self.values


def find_settings(folder: Folder) -> list[Settings]:
    found = [Settings([path], _values(path)) for path in folder.candidates(".yaml", ".yml", ".data")]
    usual = {"train", "val", "valid", "nc"}
    found = [one for one in found if "names" in one.values or usual & {*one.values} > {"train"}]
    return [one for one in found if one.sources[0].stem.lower() == "data"] or found


def _values(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".data":  # other programs keep anything under this suffix
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            pairs = (line.partition("=") for line in file.read(10_000).splitlines())
        return {key.strip().lower(): value.strip() for key, _, value in pairs if value}
    try:
        # The base loader leaves every value as text, so that classes called `no` or `007` keep their names.
        content = yaml.load(read_text(path, MAX_SETTINGS_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        remedy = f"Mend it, or leave it out with --ignore {path.name}"
        raise UserError(f"{path} is not valid YAML: {error}\n{remedy}") from None
    return {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}


def name_files(folder: Folder) -> list[Path]:
    files = folder.files(".txt", ".names", ".labels")
    return [path for path in files if path.name.lower() in NAME_FILES or path.suffix.lower() == ".names"]


def names_for(home: Path, settings: Settings, folder: Folder) -> Names | None:
    """Those of the label files in `home`: the settings', or else the nearest list's."""
    lists = folder.once(name_files, folder)
    near = [[path for path in lists if path.parent == place] for place in (home, *home.parents)]
    nearest, declared = next(filter(None, near), []), settings.values.get("names")
    if isinstance(declared, str) and (named := _locate(declared, settings.sources[0].parent)):
        nearest = [named]
    elif declared and not (isinstance(declared, str) and lists):
        names = _declared_names(declared, settings.sources[0])
        for path in [] if folder.file or folder.version_1 else nearest:
            if (other := _listed_names(path)) != names and {*other.values()} == {*names.values()}:
                raise UserError(
                    f"{settings.sources[0]} and {path} number the classes differently. For the first, give "
                    f"--data {settings.sources[0]}; for the second, add --ignore {settings.sources[0].name}"
                )
        return names
    choices = {path: _listed_names(path) for path in nearest or lists}
    if len({tuple(names.values()) for names in choices.values()}) > 1:
        raise UserError(f"{some_of(choices)} name the classes of {home} differently. Leave one out with --ignore.")
    settings.sources += choices
    return next(iter(choices.values()), None)


def _declared_names(names: Any, path: Path) -> Names:
    try:
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return dict(sorted((int(index), class_name(name.strip())) for index, name in pairs))
    except (AttributeError, ValueError):
        raise UserError(f"`names` in {path} must be a list of names, or a mapping from numbers to names.") from None


def _listed_names(path: Path) -> Names:
    return dict(enumerate(map(class_name, lines_of(path))))


def declared_splits(settings: Settings, folder: Folder, notes: Notes) -> list[tuple[str, str]]:
    """Each picture with its split."""
    listed: dict[tuple[str, str], None] = {}
    for key, value in settings.values.items():
        if not (split := split_of_value(key)) or key == "eval" or value in ("", "null", "~"):
            continue
        path, base = settings.sources[0], settings.values.get("path")
        for entry in value if isinstance(value, list) else [value]:
            if not isinstance(entry, str):
                raise UserError(f"`{key}` in {path} must be a path or a list of paths.")
            place = _locate(entry, path.parent, base if isinstance(base, str) else "")
            pictures = _pictures_at(place, split, folder) if place else []
            settings.sources += [place] if place and place.is_file() else []
            if not pictures:
                sides = zip(folder.pictures, folder.splits_of(folder.pictures), strict=True)
                pictures = [own for own, side in sides if side == split]
            if not pictures:
                notes.add("Splits whose pictures are missing", f"{key}: {entry} in {path}")
            listed |= {(picture, split): None for picture in pictures}
    return list(listed)


def _locate(entry: str, home: Path, base: str = "") -> Path | None:
    """Finds a path that was written on another machine or for another working folder."""
    written = Path(base.replace("\\", "/"), entry.replace("\\", "/"))
    parts = [part for part in written.parts if part not in ("..", written.anchor)]
    endings = [home.joinpath(*parts[start:]) for start in range(len(parts))]
    # The set's own copy comes before whatever the written path reaches, unless only a bare name matches.
    places = [*endings[:-1], home / written, *endings[-1:]]
    return next((Path(os.path.normpath(place)) for place in places if place.exists()), None)


def _pictures_at(place: Path, split: str, folder: Folder) -> list[str]:
    if place.is_dir():
        return [str(path) for path in walk(place) if is_picture(path) and not folder.is_ignored(str(path))]
    lines = [line for line in lines_of(place) if is_picture(line)]
    return [str(_locate(line, place.parent) or folder.find(line, place, split) or line) for line in lines]
