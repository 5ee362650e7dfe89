"""Teachers in the Hugging Face hub's layout: timm's models, and transformers' classifiers and detectors."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image

from ..backbone.checkpoints import read_checkpoint
from ..datasets.names import class_name, imagenet_names
from ..engine.devices import pick_device
from ..inference.description import Description, HeadDescription
from ..inference.network import FAINTEST_SCORE, Loaded, Network
from ..inference.overlaps import Boxes
from ..inference.pictures import Source, read_picture
from ..inference.results import Answers
from ..messages import UserError, needs
from ..options import TeacherOptions
from .architectures import module_from_state
from .outside import OUTSIDE_FLAGS, Facts, count_mult_adds, module_teacher
from .teacher import OUTSIDE_HEAD, OUTSIDE_THRESHOLD, Teacher

DETECTOR_SIDE = 800
UNUSED_LABEL = "N/A"


def hub_teacher(folder: Path, options: TeacherOptions) -> Teacher:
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
        module = _from_transformers("AutoModelForImageClassification", folder)
        return module_teacher(module, options, _transformers_facts(settings, folder))
    return module_teacher(module_from_state(checkpoint.tensors, options), options)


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
    own = partial(_from_transformers("AutoImageProcessor", folder), return_tensors="pt")
    return Facts(output, names=names, processor=lambda rgb: own(list(map(Image.fromarray, rgb))).pixel_values)


def _from_transformers(loader: str, folder: Path) -> Any:
    with needs("transformers"):
        import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, loader).from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f"transformers cannot load the teacher in {folder}: {error!s:.300}") from error


def _detector(folder: Path, options: TeacherOptions) -> Teacher:
    options.note_unused([*OUTSIDE_FLAGS, "teacher_head"], "the detector describes itself")
    model = _from_transformers("AutoModelForObjectDetection", folder).eval().requires_grad_(False)
    model = model.to(pick_device(options.device), memory_format=torch.channels_last)
    network = _Detector(model, _from_transformers("AutoImageProcessor", folder))
    black = np.zeros((1, DETECTOR_SIDE, DETECTOR_SIDE, 3), np.uint8)
    return Teacher(network, "PyTorch", count_mult_adds(lambda: network.answer(black)), model.num_parameters())


class _Detector(Network):
    """Its own processor resizes each picture, and keeps its shape."""

    def __init__(self, model: Any, processor: Any) -> None:
        self._model, self._processor = model, processor
        names = {number: class_name(name) for number, name in sorted(model.config.id2label.items())}
        classes = [name for name in dict.fromkeys(names.values()) if name != UNUSED_LABEL]
        self._labels = {number: classes.index(name) for number, name in names.items() if name != UNUSED_LABEL}
        head = HeadDescription("detect", classes, OUTSIDE_THRESHOLD)
        self.description = Description(DETECTOR_SIDE, "stretch", {OUTSIDE_HEAD: head})

    def input_of(self, source: Source) -> Loaded:
        picture, size = read_picture(source, at_least=DETECTOR_SIDE)
        return np.asarray(picture), size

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
