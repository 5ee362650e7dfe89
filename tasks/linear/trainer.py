"""Trains a linear head: first alone on frozen features, then with the backbone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...backbone.contract import Backbone
from ...datasets.cache import PictureCache
from ...datasets.names import match_names
from ...engine.model import Head, Model
from ...engine.plan import Plan
from ...engine.recipe import Recipe, paper_recipe
from ...inference.description import HeadDescription
from ...messages import UserError, say, some_of
from ...sizes import Size
from ..evaluator import HeadEvaluator
from ..report_parts import Sections, plain_sections
from ..trainer import Job, Trainer
from .head import PUBLISHED, Layout, LinearHead
from .probe import first_fit
from .targets import ViewTargets

DEMO_BACKBONE, DEMO_RESOLUTION, SCRATCH_LR = "v4-small", 64, 4e-3


class Defaults(NamedTuple):
    backbone: str
    resolution: int
    layout: Layout
    recipe: Recipe
    with_features: Mapping[str, Any] = {}
    """What changes in the recipe beside a teacher's features."""


# Few pictures a class: new batch statistics and a high rate would damage what the backbone knows.
GENTLE = Defaults(
    "v4-small",
    224,
    Layout(top=True, grids={32: 1, 16: 1}),
    Recipe("muon", 1e-3, 32, 0.02, 0.15, frozen_stride=8, frozen_norms=True, effort=0.3, least_area=0.35, colour=0.3),
    {"frozen_stride": 4, "pretrained_lr_share": 0.1, "least_area": 0.2, "grey": 0.2, "dropout": 0.2},
)
# A smile or an earring is small, where it lies matters, and ImageNet teaches little about it.
DETAILED = Defaults(
    "v4-small",
    128,
    Layout(top=False, grids={32: 2, 16: 4}),
    Recipe("muon", 1e-3, 32, 0.05, 2, 4, effort=0.4, least_area=0.75, most_aspect=1.1, colour=0.3, dropout=0.2),
)


@dataclass(frozen=True)
class LinearTrainer(Trainer):
    head: type[LinearHead]
    defaults: Defaults
    loss: Callable[[Tensor, Tensor], Tensor] = F.mse_loss
    """Of the head's outputs and the labels."""
    paper_outputs: int = 1
    sections: Sections = plain_sections
    student_decay: bool = True

    @property
    def heads(self) -> tuple[type[Head], ...]:  # type: ignore[override]
        return (self.head,)

    def size(self, options: Any) -> tuple[str, int]:
        return "v1" if options.recipe == "paper" else self.defaults.backbone, self.defaults.resolution

    def completed(self, options: Any, init: Model | None, trained: Head | None) -> Any:
        if not options.is_demo or init:
            return options
        backbone = DEMO_BACKBONE if options.recipe != "paper" and options.weights == "none" else None
        return options.changed(backbone=options.backbone or backbone, resolution=options.resolution or DEMO_RESOLUTION)

    def layout(self, options: Any, size: Size) -> Layout:
        own = self.defaults.layout
        return PUBLISHED if options.recipe == "paper" and own.top else own.within(size)

    def untrained(self, options: Any, backbone: Backbone, size: Size, outputs: int | None) -> Head:
        count = outputs or self.paper_outputs
        centres = [(0.0, float(number % 180)) for number in range(count)]
        about = HeadDescription("", list(map(str, range(count))), centres=centres, dimensions=count)
        return self.head.giving(about, backbone, self.layout(options, size))

    def recipe(self, job: Job) -> Recipe:
        if job.options.recipe == "paper":
            return paper_recipe(self.defaults.recipe, lr=0.045, batch_size=32)
        own = replace(self.defaults.recipe, **self.defaults.with_features if job.teacher_features else {})
        return replace(own, lr=SCRATCH_LR, effort=1) if job.start.origin == "random" else own

    def plan(self, job: Job) -> Plan:
        job, cache = job.checked()
        outputs = HeadDescription(job.task.name, job.dataset.classes or [job.task.name])
        return self.plan_for(job, cache, outputs, self.recipe(job))

    def plan_for(
        self, job: Job, cache: PictureCache, outputs: HeadDescription, recipe: Recipe, rows: Tensor | None = None
    ) -> Plan:
        """A plan for a head that gives `outputs`, with the data's labels as its targets.

        `rows` gives each output's row in the pretrained classifier, or -1.
        """
        head, known = self._head(job, outputs, rows)
        recipe = job.attach(head, recipe)
        pictures, labels = job.dataset.sources("train"), job.dataset.splits["train"].labels
        size, wanted = job.start.model.size, lambda indices: torch.from_numpy(labels[indices]).float()
        targets = ViewTargets(job.name, pictures, cache, size, recipe, wanted, self.loss)
        fit = partial(first_fit, job, known)
        return Plan(recipe, pictures, targets, HeadEvaluator(job), job.fingerprint(), first_fit=fit)

    def _head(self, job: Job, outputs: HeadDescription, rows: Tensor | None) -> tuple[LinearHead, Tensor]:
        """The head, and which of its outputs start from rows that know them."""
        start, trained = job.start, job.trained if isinstance(job.trained, self.head) else None
        if job.trained and not trained:
            say(f"The head {job.name} starts afresh; only the backbone of {job.options.init} is kept.")
        layout, published = self.layout(job.options, start.model.size), start.classifier
        if layout is not PUBLISHED:
            # Pretrained top layers help where the backbone changes little. They would double a joint model's size.
            has_top = layout.top and bool(published and published.top) and not job.heads
            layout = layout._replace(top=has_top or rows is not None)
        head = self.head.giving(outputs, start.model.backbone, trained.layout if trained else layout)
        places = torch.full((head.linear.out_features,), -1) if rows is None else rows
        if head.top and published:
            head.top.load_state_dict(published.top)
        if trained:
            places = _take_over(job, head, trained)
        elif rows is not None and published and published.weight is not None and published.bias is not None:
            head.take_rows(published.weight, published.bias, rows)
        elif start.origin != "random":
            head.take_rows(head.linear.weight, head.linear.bias, places)
        if head.top and start.origin != "random" and (start.frozen or job.options.recipe != "paper"):
            head.top.requires_grad_(False)
        return head, places >= 0

    def student_loss(self, outputs: Tensor, answers: Tensor, temperature: float) -> Tensor:
        """Against a teacher's answers, which for a softmax are logarithms."""
        if not self.head.softmax:
            return self.loss(outputs, answers)
        student, teacher = (outputs / temperature).log_softmax(1), (answers / temperature).log_softmax(1)
        return temperature**2 * F.kl_div(student, teacher, reduction="batchmean", log_target=True)


def _take_over(job: Job, head: LinearHead, trained: LinearHead) -> Tensor:
    ours, theirs = head.description(), trained.description()
    places = torch.from_numpy(match_names(ours.classes, theirs.classes, ours.wordnet_ids, theirs.wordnet_ids))
    if ours.dimensions:
        places = torch.arange(ours.dimensions).where(torch.tensor(ours.dimensions == theirs.dimensions), -1)
    elif (places < 0).all() and not (ours.centres or job.options.head):
        raise UserError(
            f"{job.options.init} knows none of these classes, and would lose its own: {some_of(theirs.classes)}. "
            f"Add --head NEW_NAME to keep both, or --head {job.name} to replace them."
        )
    rest = {name: value for name, value in trained.state_dict().items() if not name.startswith("linear.")}
    head.load_state_dict(rest, strict=False)
    head.take_rows(trained.linear.weight, trained.linear.bias, places)
    kept = set(places.tolist())
    new = [name for name, place in zip(ours.classes, places, strict=False) if place < 0]
    job.say_changes(new, [name for place, name in enumerate(theirs.classes) if place not in kept])
    return places
