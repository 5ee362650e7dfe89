"""Trains a detector on a teacher's boxes."""

import time
from dataclasses import replace
from pathlib import Path

import msgspec
import torch

from ...datasets.dataset import DataSet, Examples, examples_of, joined, objects
from ...datasets.labels.boxes import BOXES
from ...datasets.likeness import unseen
from ...datasets.names import match_names
from ...datasets.notes import NoLabels
from ...datasets.saving import as_coco
from ...engine import team
from ...engine.model import Model
from ...engine.model_file import load_tensors, save_tensors
from ...engine.run_folder import TEACHER_ANSWERS, TEACHER_LABELS
from ...engine.starting import Start
from ...files import write_atomically
from ...inference.agreement import box_agreement
from ...inference.results import Boxes
from ...messages import UserError, say
from ...options import DistillOptions
from ..detection.scoring import judged
from ..detection.trainer import DetectionTrainer
from ..trainer import Outcome
from .labelling import as_labels, label_pictures
from .teacher import Teacher
from .teaching import chosen_outputs, compare, teacher_fingerprint

ANSWERS_KIND = "mobilenets teacher answers"


class DetectorStudent(DetectionTrainer[DistillOptions]):
    def __init__(self, options: DistillOptions, folder: Path, name: str | None, teacher: Teacher) -> None:
        super().__init__(options, folder, name)
        self.teacher, self._chosen = teacher, chosen_outputs(teacher, options.classes)
        self._taught = msgspec.structs.replace(
            teacher.head,
            classes=[teacher.head.classes[place] for place in self._chosen],
            threshold=options.teacher_threshold or teacher.head.threshold,
        )

    def read(self, data: Path, side: int) -> DataSet:
        truth = self._truth = self._read_truth(data)
        pictures = truth or self.read_data(None, data)
        paths = {
            split: [Path(str(source)) for source in pictures.sources(split)]
            for split in ("train", "val")
            if split in pictures.splits
        }
        if truth:  # in a half-labelled folder, the rest is what the teacher is for
            listed = {path for split in truth.splits for path in truth.sources(split)}
            rest = self.read_data(None, truth.root, hold_out=False).splits.get("train")
            held_out = [path for split in truth.splits if split != "train" for path in truth.splits[split].files]
            paths["train"] = paths.get("train", []) + unseen(
                [Path(file) for file in (rest.files if rest else ()) if file not in listed], held_out
            )
        began = time.monotonic()
        self._answers = team.from_first(
            lambda: self._teacher_answers([path for part in paths.values() for path in part], pictures.root)
        )
        self.untimed_seconds = time.monotonic() - began
        names = self._taught.classes
        shared = truth and set(names) <= truth.class_ids.keys()
        class_ids = {
            name: truth.class_ids[name] if truth and shared else number for number, name in enumerate(names, start=1)
        }
        self._labels = {
            path: boxes.where(boxes.scores >= self._taught.threshold) for path, boxes in self._answers.items()
        }
        numbers = {path: number for number, path in enumerate(self._labels, start=1)}
        paths = {split: [path for path in part if path in numbers] for split, part in paths.items()}
        splits: dict[str, Examples] = {
            split: examples_of(
                list(map(str, part)),
                objects(as_labels(path, numbers[path], self._labels[path], class_ids) for path in part),
            )
            for split, part in paths.items()
        }
        dataset = replace(pictures, kind=BOXES, splits=splits, classes=names, class_ids=class_ids)
        if splits.get("train") and not dataset.class_counts("train").any():
            raise UserError(
                f"The teacher finds nothing at score {self._taught.threshold:g}. Lower --teacher-threshold."
            )
        dataset = self.checked(dataset, side)
        self.fingerprint += teacher_fingerprint(self.options)
        return dataset

    def _read_truth(self, data: Path) -> DataSet | None:
        """The data's own labels, of the student's classes only."""
        try:
            truth = self.read_data("detect", data, unlabelled="skip")
        except NoLabels:
            say("The data has no labels, so the student is scored against the teacher's.")
            return None
        kept = match_names(truth.classes, self._taught.classes) >= 0
        if not kept.any() or "val" not in truth.splits:
            say("The data has no validation labels of the teacher's classes, so its labels are not used.")
            return None
        return truth.with_classes([name if keep else None for name, keep in zip(truth.classes, kept, strict=True)])

    def _teacher_answers(self, paths: list[Path], root: Path) -> dict[Path, Boxes]:
        if self.options.resume and self.path(TEACHER_ANSWERS).exists():
            stored = load_tensors(self.path(TEACHER_ANSWERS), ANSWERS_KIND)["boxes"]
            return {root / name: Boxes(*(part.numpy() for part in parts)) for name, parts in stored.items()}
        return label_pictures(self.teacher.network, self.teacher.name, paths, self._chosen)

    def prepare(self, start: Start) -> bool:
        team.from_first(self._write_labels)
        return False

    def _write_labels(self) -> None:
        root = self.dataset.root
        if not self.path(TEACHER_LABELS).exists():  # it may have been corrected since
            examples, made = (
                joined(self.dataset.splits.values()),
                f"Model-labelled by {Path(str(self.options.teacher)).name}",
            )
            scores = [self._labels[Path(file)].scores for file in examples.files]
            content = as_coco(examples, self.dataset.class_ids, root, scores=scores, description=made)
            write_atomically(self.path(TEACHER_LABELS), content)
        stored = {
            str(path).removeprefix(str(root)).lstrip("/\\"): list(map(torch.from_numpy, boxes))
            for path, boxes in self._answers.items()
        }
        save_tensors(self.path(TEACHER_ANSWERS), ANSWERS_KIND, {"boxes": stored})
        say(f"The teacher's labels: {self.path(TEACHER_LABELS)}")

    def conclude(self, model: Model) -> Outcome:
        ours, others = self.validation, {}
        theirs = [self._labels[Path(file)] for file in ours.examples.files]
        agreed = box_agreement(ours.boxes, theirs, self.head.threshold, 0)
        if truth := self._truth:
            self.validation = self.find(model, truth, "val")
            for key, boxes in (("teacher", self._answers), ("labels", self._labels)):
                answers = (
                    (index, boxes[path])
                    for index, path in enumerate(map(Path, truth.splits["val"].files))
                    if path in boxes
                )
                others[key] = judged(truth, "val", self._taught, answers).headline()
        outcome = replace(super().conclude(model), title=f"A student of {Path(str(self.options.teacher)).name}")
        outcome.remarks = [
            "The threshold was chosen on the teacher's labels for val. The weights were chosen on no split.",
            "Scores are against " + ("the data's own labels." if truth else "the teacher's labels, not the truth."),
        ]
        outcome.curve_ends = {f"val_{name}": value for name, value in ours.headline().items() if name in ("AP", "AP50")}
        compare(outcome, model.only([self.name]), self.teacher, agreed, others)
        return outcome
