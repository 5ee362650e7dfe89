"""Teachers in the Hugging Face hub's layout: timm's models, and transformers' classifiers and detectors."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import timm
import torch
from PIL import Image

from ..backbone.checkpoints import download_tokenizer, find_checkpoint, read_checkpoint
from ..datasets.names import class_name, imagenet_names
from ..engine.devices import pick_device
from ..files import read_text
from ..inference.description import Description, HeadDescription
from ..inference.network import FAINTEST_SCORE, Loaded, Network
from ..inference.overlaps import Boxes
from ..inference.pictures import Source, read_picture
from ..inference.results import Answers
from ..messages import UserError
from ..options import TeacherOptions
from .architectures import module_from_state
from .box_encoders import GroundingDino, Owl
from .encoder import Encoder
from .loading import from_transformers
from .outside import Facts, module_teacher
from .picture_encoders import Clip, Dino
from .prompting import Question
from .sources import OUTSIDE_FLAGS
from .teacher import OUTSIDE_HEAD, Teacher

DETECTOR_SIDE = 800
# The score from which a detector's box becomes a label, as in DETR's own examples.
DETECTOR_THRESHOLD = 0.7
UNUSED_LABEL = "N/A"
DESCRIBING_FLAGS = [name for name in (*OUTSIDE_FLAGS, "teacher_head") if name != "teacher_size"]
# By transformers' `model_type`.
ENCODERS: dict[str, type[Encoder]] = {
    **dict.fromkeys(("siglip", "siglip2", "clip"), Clip),
    **dict.fromkeys(("dinov2", "dinov2_with_registers", "dinov3_vit"), Dino),
    **dict.fromkeys(("owlvit", "owlv2"), Owl),
    "grounding-dino": GroundingDino,
}


class _Family(msgspec.Struct):
    model_type: str = ""
    architectures: list[str] | None = None


def hub_teacher(source: str, options: TeacherOptions, names: Sequence[str] | None) -> Teacher:
    folder = find_checkpoint(source, "--teacher").parent
    if encoder := encoder_in(folder):
        return _prompted(encoder, folder, source, options, names)
    checkpoint = read_checkpoint(str(folder), "--teacher")
    settings = checkpoint.settings
    kind = "".join(settings.get("architectures") or ())
    if timm.is_model(str(settings.get("architecture"))) and not options.teacher_arch:
        module = timm.create_model(settings["architecture"], num_classes=settings.get("num_classes"))
        try:
            module.load_state_dict(checkpoint.tensors)
        except RuntimeError as error:
            raise UserError(f"The weights of {options.teacher} do not fit its config.json.") from error
        return module_teacher(module, options, _timm_facts(settings))
    if kind.endswith("ForObjectDetection"):
        return _detector(folder, options)
    if kind.endswith("ForImageClassification"):
        options.note_unused(["teacher_arch"], "config.json names the architecture")
        module = from_transformers("AutoModelForImageClassification", folder)
        return module_teacher(module, options, _transformers_facts(settings, folder))
    if "model_type" in settings and not options.teacher_arch:
        raise UserError(
            f"{options.teacher} is a {kind or settings['model_type']}, which cannot teach. Choose a picture "
            f"classifier, a detector, or a model of one of these families: {', '.join(ENCODERS)}."
        )
    return module_teacher(module_from_state(checkpoint.tensors, options), options)


def encoder_in(folder: Path) -> type[Encoder] | None:
    """None also for an encoder that was given a classifier of its own."""
    with suppress(OSError, msgspec.DecodeError):  # a damaged file is named when the model is read
        family = msgspec.json.decode(read_text(folder / "config.json"), type=_Family)
        return None if "Classification" in str(family.architectures) else ENCODERS.get(family.model_type)
    return None


def _norm(mean: list[float] | None, deviation: list[float] | None) -> str | None:
    return "/".join(",".join(map(str, part)) for part in (mean, deviation)) if mean and deviation else None


def _timm_facts(settings: dict[str, Any]) -> Facts:
    trained = settings.get("pretrained_cfg", {})
    is_imagenet = settings.get("num_classes") == len(imagenet_names()) and "in1k" in str(trained.get("tag"))
    return Facts(
        "class-logits" if is_imagenet else None,
        trained.get("input_size", [None])[-1],
        _norm(trained.get("mean"), trained.get("std")),
        list(imagenet_names().values()) if is_imagenet else settings.get("label_names"),
    )


def _transformers_facts(settings: dict[str, Any], folder: Path) -> Facts:
    labels, known = settings.get("id2label", {}), list(imagenet_names().values())
    names = [class_name(labels[number]) for number in sorted(labels, key=int)]
    if len(names) - len(known) in (0, 1) and names[-len(known)].startswith(known[0]):
        names[-len(known) :] = known
    output = "attribute-logits" if settings.get("problem_type") == "multi_label_classification" else "class-logits"
    if not (folder / "preprocessor_config.json").exists():
        return Facts(output, names=names)
    own = partial(from_transformers("AutoImageProcessor", folder), return_tensors="pt")
    return Facts(output, names=names, processor=lambda rgb: own(list(map(Image.fromarray, rgb))).pixel_values)


def _prompted(
    kind: type[Encoder], folder: Path, source: str, options: TeacherOptions, names: Sequence[str] | None
) -> Teacher:
    options.note_unused(
        [*DESCRIBING_FLAGS, *["teacher_size"] * (not kind.takes_any_side)], "the teacher describes itself"
    )
    question = Question(kind, options, names)
    if kind.reads_names and not Path(source).exists():
        download_tokenizer(source.removeprefix("hf-hub:"), folder)
    encoder = kind(folder, pick_device(options.device), options.teacher_size if kind.takes_any_side else None)
    return Teacher(question.put_to(encoder), "PyTorch", None, encoder.parameters, question.fingerprint())


def _detector(folder: Path, options: TeacherOptions) -> Teacher:
    options.note_unused(DESCRIBING_FLAGS, "the detector describes itself")
    model = from_transformers("AutoModelForObjectDetection", folder)
    model = model.to(pick_device(options.device), memory_format=torch.channels_last)
    processor = from_transformers("AutoImageProcessor", folder)
    if side := options.teacher_size:
        keeps_shape = processor.size.get("shortest_edge")
        size = {"shortest_edge": side, "longest_edge": 2 * side} if keeps_shape else {"height": side, "width": side}
        processor = from_transformers("AutoImageProcessor", folder, size=size)
    return Teacher(_Detector(model, processor, side or DETECTOR_SIDE), "PyTorch", None, model.num_parameters())


class _Detector(Network):
    """Its own processor resizes each picture, and keeps its shape."""

    slow, batch_size = True, 1

    def __init__(self, model: Any, processor: Any, side: int) -> None:
        self._model, self._processor = model, processor
        names = {number: class_name(name) for number, name in sorted(model.config.id2label.items())}
        classes = [name for name in dict.fromkeys(names.values()) if name != UNUSED_LABEL]
        self._labels = {number: classes.index(name) for number, name in names.items() if name != UNUSED_LABEL}
        head = HeadDescription("detect", classes, DETECTOR_THRESHOLD)
        self.description = Description(side, "stretch", {OUTSIDE_HEAD: head})

    def input_of(self, source: Source) -> Loaded:
        picture, size = read_picture(source, at_least=max(self.description.size))
        return Loaded(np.asarray(picture), size)

    @torch.no_grad()
    def answer(self, pixels: np.ndarray) -> list[Answers]:
        inputs = self._processor(images=list(map(Image.fromarray, pixels)), return_tensors="pt").to(self._model.device)
        answers = []
        for found in self._processor.post_process_object_detection(self._model(**inputs), threshold=FAINTEST_SCORE):
            labels = np.array([self._labels.get(number, -1) for number in found["labels"].tolist()], int)
            boxes = Boxes(found["boxes"].clamp(0, 1).cpu().double().numpy(), found["scores"].cpu().numpy(), labels)
            boxes = boxes.where(np.argsort(-boxes.scores, kind="stable"))
            answers.append({OUTSIDE_HEAD: boxes.where(boxes.labels >= 0)})
        return answers
