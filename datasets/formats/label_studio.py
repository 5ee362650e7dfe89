"""Label Studio's JSON and JSON-MIN: rectangles, polygons and ellipses as boxes, and choices as classes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...inference.pictures import is_picture
from ...messages import UserError
from ..boxes import Annotation, Corners, LabelledBox, enclosing, turned
from ..dataset import Reading
from ..index import Folder, stem_of
from ..names import class_name
from ..notes import Notes
from .annotations import box_reading, rival_groups
from .json_file import is_list, read_json
from .tags import tag_reading

LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")
SIZE_KEYS = ("original_width", "original_height")
UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}-")


class _Task(NamedTuple):
    picture: str
    regions: list[dict[str, Any]] | None
    """Each with its picture's size. None where nobody has labelled the picture."""
    annotators: int = 1


def read_boxes(folder: Folder) -> Iterator[Reading]:
    files = {
        path: own for path, own in _files(folder) if any(_is_shape(one) for task in own for one in task.regions or ())
    }
    parts = {path: [_annotation(task, path, folder) for task in tasks] for path, tasks in files.items()}
    for group in rival_groups(parts):
        notes, tasks = Notes(folder.root), [task for path in group for task in files[path]]
        several = (task.picture for task in tasks if task.annotators > 1)
        notes.add_each("Pictures with several annotations, of which the ground truth or the last is taken", several)
        regions = ((task.picture, one) for task in tasks for one in task.regions or ())
        others = (picture for picture, one in regions if not _is_shape(one) and "choices" not in one)
        notes.add_each("Regions that are no labelled boxes or outlines, passed over", others)
        yield box_reading("Label Studio", group, [one for path in group for one in parts[path]], folder, notes)


def read_choices(folder: Folder) -> Iterator[Reading]:
    def choices(task: _Task) -> list[str]:
        return [str(choice) for one in task.regions or () if "x" not in one for choice in one.get("choices", ())]

    tagged = {
        path: [(_picture(task, path, folder), folder.split_of_file(path), choices(task)) for task in tasks]
        for path, tasks in _files(folder)
        if any(map(choices, tasks))
    }
    return tag_reading("Label Studio", tagged, folder)


def local_name(address: str, label_file: Path, folder: Folder) -> str:
    """An upload gets a prefix, and underscores for its spaces. Other pictures are named by an address."""
    name = unquote(address.partition("?d=")[2] or address.partition("?")[0])
    uploaded = UPLOAD_PREFIX.sub("", name.replace("\\", "/").rpartition("/")[2])
    return next((one for one in (name, uploaded, uploaded.replace("_", " ")) if folder.matches(one, label_file)), name)


def _files(folder: Folder) -> Iterator[tuple[Path, list[_Task]]]:
    return ((path, folder.once(_tasks, path)) for path in folder.candidates(".json") if is_list(path))


def _tasks(path: Path) -> list[_Task]:
    entries = read_json(path, list[Any], "JSON file")
    if not any(
        isinstance(one, dict) and ({"data", "annotations"} <= one.keys() or "annotation_id" in one)
        for one in entries[:1000]
    ):
        return []
    try:
        tasks = (_full_task(entry) if "data" in entry else _short_task(entry) for entry in entries)
        return [task for task in tasks if task.picture]
    except (AttributeError, KeyError, TypeError) as error:
        raise UserError(f"{path} is not a valid Label Studio export ({error!r}). Export it again as JSON.") from None


def _address(values: dict[str, Any]) -> str:
    texts = [value for value in values.values() if isinstance(value, str)]
    return next((text for text in texts if is_picture(text) or is_picture(text.partition("?")[0])), "")


def _full_task(entry: dict[str, Any]) -> _Task:
    done = [one for one in entry.get("annotations") or () if not one.get("was_cancelled")]
    if not done:
        return _Task(_address(entry["data"]), None)
    regions: dict[object, dict[str, Any]] = {}
    for number, result in enumerate(max(reversed(done), key=lambda one: bool(one.get("ground_truth")))["result"]):
        if "value" in result:  # a shape and its labels may be two results with one id
            region = regions.setdefault(result.get("id", number), {})
            region |= result["value"] | {key: result[key] for key in SIZE_KEYS if key in result}
    return _Task(_address(entry["data"]), list(regions.values()), len(done))


def _short_task(entry: dict[str, Any]) -> _Task:
    regions = [one for value in entry.values() if isinstance(value, list) for one in value if isinstance(one, dict)]
    choice = entry.get("choice")
    regions += [choice if isinstance(choice, dict) else {"choices": [choice]}] if choice else []
    return _Task(_address(entry), regions if entry.get("annotation_id") else None)


def _label(region: dict[str, Any]) -> str:
    lists = (region[key] for key in LABEL_KEYS if isinstance(region.get(key), list))
    return next((class_name(names[0]) for names in lists if names), "")


def _is_shape(region: dict[str, Any]) -> bool:
    return bool(_label(region)) and any(key in region for key in ("height", "points", "radiusX"))


def _picture(task: _Task, path: Path, folder: Folder) -> str:
    name = local_name(task.picture, path, folder)
    return folder.find(name, path, folder.split_of_file(path)) or name


def _annotation(task: _Task, path: Path, folder: Folder) -> Annotation:
    try:
        boxes = [LabelledBox(_label(one), _corners(one)) for one in task.regions or () if _is_shape(one)]
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise UserError(f"{path} has a broken region for {task.picture} ({error!r}). Export it again.") from None
    picture = _picture(task, path, folder)
    known = None if task.regions is None else boxes
    return Annotation(picture, stem_of(picture), known, folder.split_of_file(path), "shares")


def _corners(region: dict[str, Any]) -> Corners:
    """As shares of the upright picture. A region is in percent, and turns about its x and y in pixels."""
    if "points" in region:
        return enclosing([value / 100 for point in region["points"] for value in point[:2]])
    aspect = region.get("original_width", 1) / region.get("original_height", 1)
    x, y = region["x"] * aspect, region["y"]
    if "radiusX" in region:
        across, down = region["radiusX"] * aspect, region["radiusY"]
        corners = (x - across, y - down, x + across, y + down)
    else:
        corners = (x, y, x + region["width"] * aspect, y + region["height"])
    left, top, right, bottom = turned(corners, region.get("rotation") or 0, (x, y))
    return left / aspect / 100, top / 100, right / aspect / 100, bottom / 100
