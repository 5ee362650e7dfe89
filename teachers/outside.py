"""A teacher that another tool made. Flags say what its file cannot, and nothing is guessed."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..backbone.folding import fold
from ..datasets.names import class_name, imagenet_names
from ..engine.devices import pick_device
from ..files import read_text
from ..inference.description import Description, HeadDescription
from ..inference.network import Loaded, Network
from ..inference.pictures import Source, read_picture
from ..inference.results import Answers
from ..messages import UserError, say
from ..options import IMAGENET, TeacherOptions
from .teacher import OUTSIDE_HEAD, Teacher, count_mult_adds

NORMS = {
    "imagenet": "0.485,0.456,0.406/0.229,0.224,0.225",
    "0..1": "0,0,0/1,1,1",
    "-1..1": "0.5,0.5,0.5/0.5,0.5,0.5",
    "0..255": "0,0,0/" + ",".join([str(1 / 255)] * 3),
}
# The task that each start of --teacher-output stands for.
TASKS = {"class": "classify", "attribute": "attributes", "embedding": "embed"}
MISSING = {
    "output": (
        "--teacher-output (class-logits, class-probabilities, attribute-logits, attribute-probabilities or embedding)"
    ),
    "size": "--teacher-size (the input's side in pixels)",
    "norm": "--teacher-norm (imagenet, 0..1, -1..1, 0..255, or R,G,B/R,G,B)",
}
# Normalised pixels (batch, 3, side, side) -> outputs.
Forward = Callable[[Tensor], Tensor]


class Facts(NamedTuple):
    """What a teacher's files tell. Flags win over them."""

    output: str | None = None
    size: int | None = None
    norm: str | None = None
    names: list[str] | None = None
    processor: Callable[[list[np.ndarray]], Tensor] | None = None
    """Its own way from RGB pictures to its input."""


class OutsideNetwork(Network):
    slow = True

    def __init__(self, forward: Forward, facts: Facts, options: TeacherOptions) -> None:
        given = {name: value for name in MISSING if (value := getattr(options, f"teacher_{name}"))}
        facts = facts._replace(**given)
        if facts.processor:
            options.note_unused(["teacher_size", "teacher_norm", "teacher_bgr"], "the teacher has its own processor")
            facts = facts._replace(size=facts.processor([np.zeros((224, 224, 3), np.uint8)]).shape[-1], norm="0..1")
        if not (facts.output and facts.size and facts.norm):
            missing = "".join(f"\n  {text}" for name, text in MISSING.items() if not getattr(facts, name))
            raise UserError(f"{options.teacher} does not say all that decides its results. Add:{missing}")
        self._forward, self._bgr, self._output = forward, options.teacher_bgr, facts.output
        self._processor = facts.processor
        self._mean, self._deviation = _normalisation(facts.norm)
        pixels = np.random.default_rng(0).integers(256, size=(2, facts.size, facts.size, 3), dtype=np.uint8)
        try:
            sample = self.raw(pixels)
        except Exception as error:  # whatever the teacher's own code raises
            raise UserError(f"{options.teacher} fails on pictures of {facts.size} px: {error!s:.300}") from error
        _check_kind(sample, facts.output, options)
        task = TASKS[facts.output.partition("-")[0]]
        count, named = sample.shape[1], facts.output != "embedding"
        head = _named(task, count, facts, options) if named else HeadDescription(task, [], dimensions=count)
        self.description = Description(facts.size, "stretch", {OUTSIDE_HEAD: head})

    def input_of(self, source: Source) -> Loaded:
        if not self._processor:
            return super().input_of(source)
        picture, size = read_picture(source, at_least=2 * self.description.size.width)
        return Loaded(self._processor([np.array(picture)])[0].numpy(), size)

    @torch.no_grad()
    def raw(self, pixels: np.ndarray) -> Tensor:
        if self._processor:  # floats have been through it already
            inputs = self._processor(list(pixels)) if pixels.dtype == np.uint8 else torch.from_numpy(pixels)
            return self._forward(inputs).cpu()
        normalised = ((torch.from_numpy(pixels) / 255 - self._mean) / self._deviation).permute(0, 3, 1, 2)
        return self._forward(normalised.flip(1) if self._bgr else normalised).flatten(1).float().cpu()

    def answer(self, pixels: np.ndarray) -> list[Answers]:
        values = self.raw(pixels)
        if self._output == "embedding":
            values = nn.functional.normalize(values)
        elif self._output.endswith("logits"):
            values = values.softmax(1) if self._output == "class-logits" else values.sigmoid()
        return [{OUTSIDE_HEAD: (row,)} for row in values.numpy()]


def module_teacher(module: nn.Module, options: TeacherOptions, facts: Facts = Facts()) -> Teacher:  # noqa: B008
    options.note_unused(["teacher_head"], "the teacher has one output")
    device, parameters = pick_device(options.device), sum(parameter.numel() for parameter in module.parameters())
    is_program = isinstance(module, torch.fx.GraphModule)  # its mode and its batch size are fixed
    module = module.to(device) if is_program else module.float().eval().to(device)

    def call(pixels: Tensor) -> Tensor:
        output: Any = module(pixels.to(device))
        output = getattr(output, "logits", output)
        if isinstance(output, tuple | list) and len(output) == 1:
            output = output[0]
        if not isinstance(output, Tensor):
            raise UserError("it puts out more than one tensor")
        return output

    def one_by_one(pixels: Tensor) -> Tensor:
        return torch.cat([call(picture) for picture in pixels.contiguous().split(1)])

    network = OutsideNetwork(one_by_one if is_program else call, facts, options)
    side = network.description.size.width
    black = np.zeros((1, side, side, 3), np.uint8)
    mult_adds = count_mult_adds(lambda: network.raw(black))
    if not is_program and not isinstance(module, torch.jit.ScriptModule):
        pixels = torch.linspace(-1, 1, 3 * side * side).view(1, 3, side, side).to(device)
        original, expected = module, call(pixels)
        module = fold(original, lambda copy: copy(pixels))[0].to(memory_format=torch.channels_last)
        with suppress(RuntimeError):  # a module of another's making may not bear folding or this layout
            original = module if (call(pixels) - expected).norm() <= 1e-3 * expected.norm() else original
        module = original
    return Teacher(network, "PyTorch", mult_adds, parameters)


def _normalisation(text: str) -> tuple[Tensor, Tensor]:
    try:
        parts = NORMS.get(text.lower(), text).split("/")
        mean, deviation = (torch.tensor([float(value) for value in part.split(",")]).view(3) for part in parts)
    except (ValueError, RuntimeError):
        raise UserError(f"Give {MISSING['norm']}, not {text!r}.") from None
    if not ((deviation > 0) & (deviation <= 1) & (mean >= 0) & (mean <= 1)).all():
        raise UserError(f"--teacher-norm takes a mean and a deviation for pixels from 0 to 1, not {text}.")
    return mean, deviation


def _check_kind(sample: Tensor, output: str, options: TeacherOptions) -> None:
    if not sample.isfinite().all():
        raise UserError(f"{options.teacher} puts out numbers that are not finite. Check --teacher-norm.")
    shares = bool(((sample >= 0) & (sample <= 1)).all())
    add_up = shares and bool(((sample.sum(1) - 1).abs() < 0.02).all())
    wrong = {"class-logits": add_up, "class-probabilities": not add_up, "attribute-probabilities": not shares}
    if wrong.get(output, output == "attribute-logits" and shares and sample.shape[1] >= 8):
        seen = "add up to 1" if add_up else f"lie between {sample.min():.2g} and {sample.max():.2g}"
        raise UserError(f"The outputs of {options.teacher} {seen}, which does not fit --teacher-output {output}.")


def _named(task: str, count: int, facts: Facts, options: TeacherOptions) -> HeadDescription:
    names, known = facts.names, imagenet_names()
    if str(options.teacher_names) == IMAGENET:
        names = ["background"] * (count == len(known) + 1) + list(known.values())
    elif options.teacher_names:
        names = list(filter(None, map(class_name, read_text(Path(options.teacher_names)).splitlines())))
    if not names:
        say("The teacher's outputs have no names, so they are numbered from 0. Give names with --teacher-names.")
        names = list(map(str, range(count)))
    if not count == len(names) == len(set(names)):
        raise UserError(
            f"{options.teacher} has {count:,} outputs, and {options.teacher_names or 'its settings'} has "
            f"{len(names):,} names, "
            f"{len(set(names)):,} of them different. Give --teacher-names a file with one name on a line, "
            "and no header."
        )
    is_imagenet = names[-len(known) :] == list(known.values())
    return HeadDescription(task, names, wordnet_ids={name: id for id, name in known.items() if is_imagenet})
