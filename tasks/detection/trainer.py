"""Trains a detector."""

from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from ...datasets.dataset import DataSet
from ...datasets.demo.scenes import write_demo_set
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.starting import Start, adapt_recipe
from ...inference.network import FAINTEST_SCORE
from ...messages import UserError, say, some_of
from ...options import DetectOptions, DistillOptions
from ..heads import set_proposals
from ..reporting import sample_files, sections
from ..scoring import curve_points
from ..trainer import Outcome, Trainer
from .frameworks import FRAMEWORKS, framework_of
from .head import DetectionHead
from .objective import DetectionObjective
from .scoring import BoxFindings, find_boxes

DEMO_V1_WIDTH = 0.25
DetectorOptions = TypeVar("DetectorOptions", DetectOptions, DistillOptions)


class DetectionTrainer(Trainer[DetectorOptions], Generic[DetectorOptions]):
    task = "detect"
    demo_minutes = 1.5
    objective: DetectionObjective
    _trained_framework: str | None = None

    @property
    def framework(self) -> str:
        return self.options.framework or self._trained_framework or "anchorfree"

    def defaults(self) -> tuple[str, int]:
        framework = FRAMEWORKS[self.framework]
        return "v1" if self.options.recipe == "paper" else framework.backbone, framework.resolution

    def write_demo(self, root: Path) -> None:
        write_demo_set(root)

    def use_demo_options(self) -> None:
        options = self.options
        super().use_demo_options()
        plain = not (options.init or options.width) and options.weights == "auto"
        if plain and (options.backbone or self.defaults()[0]) == "v1":
            say(f"To finish sooner, the demo uses width {DEMO_V1_WIDTH} in place of the paper's 1.")
            self.options = replace(self.options, width=DEMO_V1_WIDTH)

    def choose_heads(self, model: Model) -> list[str]:
        names = super().choose_heads(model)
        if isinstance(trained := model.heads.get(self.name), DetectionHead):
            self._trained_framework = framework_of(trained, model.resolution)
        if self.options.proposals and not self.framework.startswith("frcnn"):
            raise UserError("--proposals is for --framework frcnn300 and frcnn600.")
        if model.resize != "stretch" and model.heads.keys() - {self.name}:
            raise UserError(
                f"{self.options.init} sees only a picture's middle, as --recipe paper trains it. A "
                "detector needs the whole."
            )
        return names

    def resolution(self, model: Model) -> int:
        changed = self._trained_framework not in (None, self.framework)
        return self.options.resolution or (FRAMEWORKS[self.framework].resolution if changed else model.resolution)

    def read(self, data: Path, side: int) -> DataSet:
        return self.checked(self.read_data(self.task, data), side)

    def set_up(self, start: Start, data: Path) -> None:
        model, framework, options = start.model, FRAMEWORKS[self.framework], self.options
        self.dataset = self.read(data, model.resolution)
        if not self.dataset.class_counts("train").any():
            raise UserError(f"The training pictures in {self.dataset.root} have no boxes to learn from.")
        self._attach_head(model)
        model.resize = "stretch"
        self.recipe = adapt_recipe(
            framework.paper_recipe if options.recipe == "paper" else framework.recipe, start, options
        )
        self.objective = DetectionObjective(
            self.dataset, self.cache, framework, self.name, model.resolution, self.options
        )

    def _attach_head(self, model: Model) -> None:
        name, trained = self.name, model.heads.get(self.name)
        self.head = head = FRAMEWORKS[self.framework].head(model.backbone, self.dataset.class_ids)
        if isinstance(trained, DetectionHead) and type(trained) is type(head):
            known = head.take_over(trained)
            new = some_of((label for label in head.classes if label not in known), 20)
            dropped = some_of((label for label in trained.classes if label not in known), 20)
            say(f"Fine-tuning {name}. New classes: {new or 'none'}. Dropped: {dropped or 'none'}.")
        elif trained is not None:
            say(f"The head {name} starts afresh as {self.framework}; only the backbone of {self.options.init} is kept.")
        model.set_head(name, head)
        set_proposals([head], self.options.proposals or getattr(trained, "proposals", None), required=False)

    def find(self, model: Model, dataset: DataSet, split: str) -> BoxFindings:
        return find_boxes(TorchNetwork(model, FAINTEST_SCORE, [self.name]), self.name, dataset, split)

    def settle(self, model: Model) -> None:
        self.validation = self.find(model, self.dataset, "val")
        self.head.threshold = self.validation.threshold = self.validation.outcomes.best_threshold()

    def conclude(self, model: Model) -> Outcome:
        dataset, findings = self.validation.dataset, {"val": self.validation}
        if "test" in dataset.splits:
            findings["test"] = self.find(model, dataset, "test")
        scores = {split: found.metrics() for split, found in findings.items()}
        files = {self.path(f"results-{split}.json"): found.as_coco_results() for split, found in findings.items()}
        return Outcome(
            f"{self.framework} on {'the demo set' if model.demo else dataset.root.name}",
            scores["val"] | {"test": scores.get("test")},
            ["The threshold was chosen on val. The weights were chosen on no split."],
            sections(self.task, scores, self.validation),
            dataset.remarks(),
            files | sample_files(TorchNetwork(model, heads=[self.name]), dataset.sources("val"), self.path),
            curve_points(self.task, scores["val"]),
        )
