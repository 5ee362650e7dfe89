"""Tells a teacher's name from one of our model files, without loading either."""

from pathlib import Path

from ..messages import UserError
from ..options import HUB_NAME, SHORT_NAMES, FilePath, is_short_name

FILE_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors", ".pt2", ".onnx", ".tflite", ".pte")
OUTSIDE_FLAGS = ("teacher_arch", "teacher_output", "teacher_size", "teacher_norm", "teacher_bgr", "teacher_names")


class NeedsNames(UserError):
    def __init__(self, teacher: object, finds_boxes: bool) -> None:
        super().__init__(f"{teacher} has no classes of its own. Add --classes NAME,NAME or --examples FOLDER.")
        self.finds_boxes = finds_boxes


def hub_source(source: FilePath) -> str | None:
    """The name or the folder, for a model in the Hugging Face hub's layout."""
    path = Path(source)
    if is_short_name(source, Path()):
        return f"hf-hub:{SHORT_NAMES[str(source).lower()]}"
    if path.exists():
        return str(source) if (path / "config.json").is_file() else None
    is_name = HUB_NAME.fullmatch(str(source).removeprefix("hf-hub:")) and path.suffix.lower() not in FILE_SUFFIXES
    # A mistyped path in a folder that is here must not go to the network.
    return str(source) if is_name and not path.parent.exists() else None
