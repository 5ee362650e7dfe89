"""Every option, declared once: a field is the flag, the TOML key and the Python argument."""

import math
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from .messages import UserError, say
from .sizes import Size

FilePath = str | Path
Framework = Literal["anchorfree", "ssd300", "frcnn300", "frcnn600"]
ExportFormat = Literal["onnx", "litert", "executorch"]
TeacherOutput = Literal[
    "class-logits", "class-probabilities", "attribute-logits", "attribute-probabilities", "embedding"
]
LabelsFormat = Literal["table", "coco", "cvat", "label-studio"]
Unlabelled = Literal["auto", "background", "skip"]

# In place of a model file: the pretrained classifier.
IMAGENET = "imagenet"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
SHORT_NAMES = {
    "siglip": "google/siglip-base-patch16-224",
    "owl": "google/owlvit-base-patch32",
    "dino": "facebook/dinov2-small",
}
LIMITS = {
    "width": (0.05, 4),
    "epochs": (1, 1_000_000),
    "minutes": (0.001, 1_000_000),
    "batch_size": (1, 4096),
    "lr": (1e-9, math.inf),
    "seed": (0, 2**32 - 1),
    "proposals": (1, 5000),
    "classes": (1, 100_000),
    "threshold": (0, 1),
    "top": (1, 100_000),
    "budget_ms": (0.01, 100_000),
    "tolerance": (0, 1),
    "temperature": (0.1, 100),
    "views": (0, 1000),
    "teacher_size": (16, 2048),
    "teacher_threshold": (0.01, 1),
    "most_photos": (1, math.inf),
    "least_photos": (1, math.inf),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def is_names_file(entry: object) -> bool:
    """Whether an entry of --classes is a file of names."""
    return isinstance(entry, str) and entry.lower().endswith(".txt") and "=" not in entry


def is_short_name(source: FilePath, folder: Path) -> bool:
    """A model of that name in `folder` comes first. A folder of pictures of owls does not."""
    return str(source).lower() in SHORT_NAMES and not any(
        (folder / source / own).is_file() for own in ("", "config.json")
    )


@dataclass(frozen=True)
class Options:
    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name, None)
            if isinstance(value, int | float) and not low <= value <= high:
                raise UserError(f"{flag(name)} must lie between {low:g} and {high:g}, not {value}.")

    @classmethod
    def of(cls, options: "Options", **changes: Any) -> Self:
        """Those of them that a command has."""
        own = {name: value for name, value in vars(options).items() if name in cls.__dataclass_fields__}
        vars(found := cls(**own | changes))["_given"] = options.given()
        return found

    def given(self) -> set[str]:
        """The options that the user named, even if with their default value."""
        return vars(self).get("_given", set())

    def changed(self, **changes: Any) -> Self:
        """As `replace`, but still knows what the user named."""
        vars(options := replace(self, **changes))["_given"] = self.given()
        return options

    def note_unused(self, names: Iterable[str], why: str) -> None:
        fields = self.__dataclass_fields__
        if unused := [
            flag(name) for name in names if name in self.given() and getattr(self, name) != fields[name].default
        ]:
            say(f"{', '.join(unused)} {'does' if len(unused) == 1 else 'do'} nothing here: {why}.")


@dataclass(frozen=True, kw_only=True)
class BackboneOptions(Options):
    backbone: str | None = None
    """v1, v1-shallow, v1-full, v2, v3-small, v3-large, v4-small or a timm name. Default: follows --weights."""
    width: float | None = None
    """Width multiplier: scales every layer's channels. Default: that of --weights, else 1."""
    resolution: int | str | None = None
    """The input in pixels: a square's side, or WIDTHxHEIGHT. Default: the task's own; a detector's follows the data."""

    @property
    def size(self) -> Size | None:
        return None if self.resolution is None else Size.of(self.resolution).checked()

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["resolution"] = self.size and self.size.as_option  # one spelling, which a resumed run compares


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Options):
    device: str = "auto"
    """auto (the default), cpu, mps, cuda or cuda:N."""


@dataclass(frozen=True, kw_only=True)
class ProposalOptions(Options):
    proposals: int | None = None
    """Faster-RCNN's proposals a picture; fewer are faster. Default: the model's, at first 300."""


@dataclass(frozen=True, kw_only=True)
class TileOptions(Options):
    tiles: bool | None = None
    """A detector sees each picture as overlapping tiles. Default: where its objects are too small for one pass."""


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Options):
    unlabelled: Unlabelled = "auto"
    """What pictures without a label are for. auto stops if they are most; else a detector takes them as background."""
    pictures: FilePath | None = None
    """The folder of the pictures that a label file names. Default: the data's own."""
    data_format: str | None = None
    """Which labels to read where the data has several, such as coco, yolo, voc, table or folders."""
    ignore: list[str] | None = None
    """A file or folder of the data to leave out. May hold * and be repeated."""
    split_column: str | None = None
    """The table's column of train, val and test, or none. Default: one called split or the like."""


@dataclass(frozen=True, kw_only=True)
class NamingOptions(ReadingOptions):
    label_column: list[str] | None = None
    """The table's column of classes, or its columns of attributes. Default: recognised."""
    rename: list[str] | None = None
    """OLD=NEW,OLD=NEW renames classes. Those that get one name merge."""


@dataclass(frozen=True, kw_only=True)
class FolderOptions(NamingOptions):
    innermost: bool = False
    """Where class folders are nested, take the innermost as the class."""


@dataclass(frozen=True, kw_only=True)
class BoxCropOptions(Options):
    crop_to_box: bool | None = None
    """Stanford Dogs: use only each picture's box in Annotation/. Default: as the model was trained."""


@dataclass(frozen=True, kw_only=True)
class FaceCropOptions(Options):
    face_crop: bool | None = None
    """For embeddings, cut LFW's and CelebA's pictures to the face. Default: as the model was trained, else yes."""


@dataclass(frozen=True, kw_only=True)
class DataOptions(FaceCropOptions, BoxCropOptions, FolderOptions):
    """All that says how a data set is read."""


@dataclass(frozen=True, kw_only=True)
class HeadOptions(Options):
    heads: list[str] | None = None
    """Use only these heads of the model. Default: all."""


@dataclass(frozen=True, kw_only=True)
class OutsideOptions(DeviceOptions):
    teacher_head: str | None = None
    """Which head teaches, where the teacher has several."""
    teacher_arch: str | None = None
    """A state dict's architecture, such as resnet50, timm:resnet50 or torchvision:resnet50."""
    teacher_output: TeacherOutput | None = None
    """What an outside teacher puts out."""
    teacher_size: int | None = None
    """The side of an outside teacher's input, in pixels. For owl and DETR, a smaller one is faster and finds less."""
    teacher_norm: str | None = None
    """An outside teacher's input: imagenet, 0..1, -1..1, 0..255, or R,G,B/R,G,B for mean and deviation on 0..1."""
    teacher_bgr: bool = False
    """An outside teacher takes blue first."""
    teacher_names: FilePath | None = None
    """A text file with the name of each of an outside teacher's outputs on a line, or imagenet."""
    trust_teacher: bool = False
    """Load TorchScript, .pt2 or a pickled module, which can run any code."""


@dataclass(frozen=True, kw_only=True)
class PromptOptions(OutsideOptions):
    classes: list[str] | None = None
    """For siglip and owl: what to look for, as NAME,NAME=WORDING or a .txt file. For others: only these classes."""
    examples: FilePath | None = None
    """For siglip, dino and owl: a few labelled pictures of each class, in any form that --data takes."""
    task: str | None = None
    """For siglip and dino: classify (the default), attributes for a yes or no to each class, or embed."""


@dataclass(frozen=True, kw_only=True)
class TeacherOptions(PromptOptions):
    teacher: FilePath | None = None
    """siglip, owl, dino, one of our models, an ONNX file, a state dict, or a Hugging Face name or folder."""


@dataclass(frozen=True, kw_only=True)
class GuideOptions(OutsideOptions):
    teacher: FilePath | None = None
    """A large model, such as siglip or dino, to learn from beside the labels. Its pass comes on top of --minutes."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DeviceOptions, BackboneOptions):
    data: FilePath | None = None
    """The data set's folder, .zip or label file; its format is recognised. Without it, a generated demo set."""
    out: FilePath | None = None
    """The run folder. Default: a new folder under runs/."""
    save: FilePath | None = None
    """Where the model goes. Default: model.pt in the run folder."""
    weights: FilePath = "auto"
    """The backbone's pretrained weights: auto (the default), none, a file or folder, or a Hugging Face name."""
    init: FilePath | None = None
    """A trained model to start from."""
    head: str | None = None
    """The head to train. With --init, an existing name is fine-tuned and a new one is added."""
    freeze_backbone: bool = False
    """Train only the head. That is always so when the model has other heads."""
    budget_ms: float | None = None
    """Pick the backbone, width and resolution that should score best within this latency, as ONNX."""
    budget_int8: bool = False
    """Let --budget-ms count on `export --int8`, which often leaves room for a better model."""
    timings: FilePath | None = None
    """The target device's timings for --budget-ms, from `profile`. Default: this machine is timed."""
    flip: bool | None = None
    """Mirror pictures in training. Default: yes, unless class names pair off as left and right."""
    colour: bool = True
    """Vary colours in training. Turn off where hue or brightness tells classes apart."""
    epochs: int | None = None
    """Passes over the data. Default: a number that suits the data set's size."""
    minutes: float | None = None
    """Fit the whole schedule into this time, in place of --epochs."""
    batch_size: int | None = None
    """Pictures a step. Default: the recipe's."""
    lr: float | None = None
    """Peak learning rate. Default: the recipe's."""
    recipe: Literal["default", "paper"] = "default"
    """paper trains with the paper's RMSprop, batch size and augmentation."""
    precision: Literal["auto", "float32"] = "auto"
    """auto (the default) trains in mixed precision where the hardware has it."""
    seed: int = 0
    """Seeds the starting weights, the order of pictures and their augmentation."""
    resume: bool = False
    """Go on with the run in --out, with the flags it was started with."""
    overwrite: bool = False
    """Replace an earlier run's files."""
    config: FilePath | None = None
    """A TOML file of these options. Flags win over it, and its paths are relative to it."""

    @property
    def is_demo(self) -> bool:
        return not self.data

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epochs and self.minutes:
            raise UserError("Give --epochs or --minutes, not both.")
        if self.resume and self.overwrite:
            raise UserError("Give --resume or --overwrite, not both.")
        if (self.timings or self.budget_int8) and not self.budget_ms:
            raise UserError("--timings and --budget-int8 go with --budget-ms.")
        if self.head is not None and not re.fullmatch(r"[\w-]+", self.head):
            raise UserError(f"--head takes letters, digits, _ and -, not {self.head!r}.")


@dataclass(frozen=True, kw_only=True)
class TaskOptions(NamingOptions, TrainOptions):
    """Train a model for this task."""


@dataclass(frozen=True, kw_only=True)
class DetectOptions(NamingOptions, TileOptions, ProposalOptions, TrainOptions):
    """Train an object detector and report its COCO mAP."""

    framework: Framework | None = None
    """The detector. Default: that of --init, else anchorfree."""


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(GuideOptions, BoxCropOptions, FolderOptions, TrainOptions):
    """Train a classifier on a folder per class, a CSV, Stanford Dogs or ImageNet."""

    pretrain_on: FilePath | None = None
    """Pictures of the same classes whose labels may be wrong, for a first stage of training."""


@dataclass(frozen=True, kw_only=True)
class GeolocateOptions(GuideOptions, ReadingOptions, TrainOptions):
    """Train a model that tells where a photo was taken, from a CSV of coordinates or from EXIF GPS."""

    most_photos: int | None = None
    """A cell with more training photos is split. Default: the square root of their number."""
    least_photos: int | None = None
    """A cell with fewer is dropped. Default: a tenth of --most-photos, between 1 and 50."""


@dataclass(frozen=True, kw_only=True)
class AttributesOptions(GuideOptions, NamingOptions, TrainOptions):
    """Train a multi-label model on CelebA or on a CSV of yes-or-no columns."""


@dataclass(frozen=True, kw_only=True)
class DistillOptions(TeacherOptions, DataOptions, TileOptions, ProposalOptions, TrainOptions):
    """Train a small student from a teacher, on pictures that need no labels."""

    teacher_threshold: float | None = None
    """The lowest score at which a detector's box becomes a label. Default: its own; owl's follow the data."""
    pairs_data: FilePath | None = None
    """LFW, or any folder with a pairs.txt in its form, to score an embedding on."""
    temperature: float = 2.0
    """Softens the scores of a classifier or a geolocation model. Default: 2."""
    views: int | None = None
    """The most crops of a picture that the teacher is asked about. 0 asks at every step. Default: by length."""
    framework: Framework | None = None
    """The student of a detector. Default: anchorfree."""


@dataclass(frozen=True)
class MultitaskOptions(TrainOptions):
    """Train several heads on one backbone, each from its own data set."""

    file: FilePath | None = None
    """A TOML file with a [heads.NAME] table for each head. Without it, generated demo sets."""

    @property
    def is_demo(self) -> bool:
        return not self.file


@dataclass(frozen=True)
class EvaluateOptions(PromptOptions, HeadOptions, DataOptions, ProposalOptions):
    """Score a model on a data set, or a COCO results file against its annotations."""

    model: FilePath | None = None
    """A trained or exported model, imagenet, or any teacher, such as siglip or owl."""
    _: KW_ONLY
    data: FilePath | None = None
    """The data set to score the model on."""
    split: str | None = None
    """train, val, test or all. Default: val, or the only split."""
    head: str | None = None
    """Score only this head of the model."""
    save_results: FilePath | None = None
    """Write the detections to this COCO results file, with the data set's own ids."""
    results: FilePath | None = None
    """A COCO results file to score, in place of a model."""
    annotations: FilePath | None = None
    """The COCO annotations that --results is scored against."""
    overwrite: bool = False
    """Replace the file that --save-results names."""


@dataclass(frozen=True)
class PredictOptions(PromptOptions, FaceCropOptions, HeadOptions, ProposalOptions):
    """Run a model on pictures or video."""

    model: FilePath
    """A trained or exported model, imagenet for the pretrained classifier, or any teacher, such as siglip or owl."""
    inputs: list[FilePath]
    """Pictures, videos, folders or glob patterns."""
    _: KW_ONLY
    threshold: float | None = None
    """Lowest score to report. Default: for boxes, the one chosen on the validation split."""
    top: int = 5
    """How many classes or cells to report. Default: 5."""
    on_boxes: list[str] | None = None
    """CLASS=MODEL runs a second model on each box of that class. May be repeated."""
    backbone: str | None = None
    """Which pretrained classifier `imagenet` is. Default: v4-small."""
    weights: FilePath = "auto"
    """Its weights: auto (the default), a file or folder, or a Hugging Face name."""
    draw: FilePath | None = None
    """Write the pictures and videos, with their results drawn, to this folder."""
    save_labels: FilePath | None = None
    """Write the answers as labels, marked as model-labelled: a .csv table, COCO's .json or CVAT's .xml."""
    labels_format: LabelsFormat | None = None
    """Default: by the suffix of --save-labels. A .json file of classes or attributes is Label Studio's."""
    overwrite: bool = False
    """Replace files in the --draw folder, and the labels."""


@dataclass(frozen=True)
class ExportOptions(HeadOptions, DataOptions, ProposalOptions):
    """Write a model as one file for a device, and verify it."""

    model: FilePath
    """A trained model, or imagenet."""
    _: KW_ONLY
    format: ExportFormat | None = None
    """Default: by the suffix of --out, else onnx."""
    out: FilePath | None = None
    """The file to write. Default: beside the model."""
    data: FilePath | None = None
    """Pictures to verify on and, for --int8, to tune on. With labels, both models are scored."""
    int8: bool = False
    """Compute in 8 bits, for about a third of the size and usually less time."""
    tolerance: float = 0.01
    """The most that the file may lose of the task's metric. Default: 0.01, one point."""
    nms: bool = True
    """ONNX: do NMS in the graph. Turn off for accelerators that lack it, and for OpenCV 4."""
    any_batch: bool = False
    """ONNX: take any number of pictures in one call. A detector then leaves NMS to your app."""
    threshold: float | None = None
    """The lowest score that a detector in the file reports. Default: the model's own."""
    description: FilePath | None = None
    """Also write the file's description to this .json file, for runtimes that cannot read it from the file."""
    overwrite: bool = False
    """Replace the files."""


@dataclass(frozen=True)
class ProfileOptions(HeadOptions, ProposalOptions, BackboneOptions):
    """Count a model's mult-adds and parameters, and time it on this machine's CPU."""

    model: FilePath | None = None
    """A trained or exported model, or a folder of a sweep's candidates. Without it, the flags describe a model."""
    _: KW_ONLY
    task: str | None = None
    """detect, classify, geolocate, attributes or embed. Default: follows --framework, else ImageNet's classifier."""
    framework: Framework | None = None
    """A detector."""
    classes: int | None = None
    """Number of outputs. Default: the paper's, such as 90 for a detector and 1000 for a classifier."""
    sweep: bool = False
    """Time every generation, width and resolution in ONNX Runtime, less what the flags fix."""
    out: FilePath | None = None
    """The folder for a sweep's timings.json and plot. Default: a new folder under runs/."""
    int8: bool = False
    """Time a sweep's candidates in INT8 too."""
    keep_candidates: bool = False
    """Also write a sweep's ONNX files, to be timed on another device."""
    overwrite: bool = False
    """Replace an earlier sweep's files."""


@dataclass(frozen=True, kw_only=True)
class InspectOptions(FolderOptions):
    """Show what a data set holds and what is wrong with it."""

    data: FilePath
    """The data set's folder, .zip or label file."""
    task: str | None = None
    """What the labels are for: detect, classify, geolocate, attributes or embed. Default: recognised."""
    save_labels: FilePath | None = None
    """Write all that was read, with its split, to a .csv file, or boxes to a COCO .json."""
    overwrite: bool = False
    """Replace the file that --save-labels names."""
