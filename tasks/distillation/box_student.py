"""The student of a teacher that gives boxes, which become its labels."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import DataSet, examples_of, joined, objects
from ...datasets.likeness import also_in
from ...engine import distributed
from ...engine.history import Row
from ...engine.model import Model
from ...engine.plan import Evaluator, FirstFit, Outcome, Plan
from ...inference.overlaps import Boxes
from ...inference.pictures import size_of
from ...messages import UserError
from ...options import FilePath
from ...teachers.prompted import PromptedBoxes
from ...teachers.teacher import Teacher
from ...teachers.thresholds import class_thresholds, sure_and_doubtful
from ..evaluator import HeadEvaluator
from ..task import class_places
from ..trainer import Job
from .census import Census, box_labels
from .comparison import compared
from .labelling import teacher_boxes, write_labels
from .student import Student


class BoxStudent(Student):
    def read(self, data: FilePath) -> DataSet[Any]:
        if not (truth := self.read_truth(data)) or "val" not in truth.splits:
            return self.divided(self.pictures(data))
        places = zip(truth.classes, class_places(self.teacher.head, truth), strict=True)
        self.truth = truth.with_classes([name if place >= 0 else None for name, place in places])
        self.rest = self.left_out(truth, data)
        return self.truth

    def taught(self, job: Job) -> Plan:
        job.options.note_unused(["temperature", "views"], "the teacher's boxes are the student's labels")
        teacher, truth, began, names = self.teacher, self.truth, time.monotonic(), self.teacher.head.classes
        files = {split: part.files.tolist() for split, part in job.dataset.splits.items()}
        files = {"train": files.get("train", []) + self.rest, "val": files.get("val", [])}
        answers = distributed.from_first(lambda: teacher_boxes(teacher, job, files["train"] + files["val"]))
        untimed, thresholds = (
            time.monotonic() - began,
            self._thresholds([answers[file] for file in files["train"] if file in answers]),
        )
        judged = {file: self._judged(boxes, thresholds) for file, boxes in answers.items()}
        labels = {file: sure for file, (sure, _) in judged.items()}
        own_ids = truth.class_ids if truth and set(names) <= truth.class_ids.keys() else {}
        ids = {name: own_ids.get(name, number) for number, name in enumerate(names, start=1)}
        numbered = enumerate(judged.items(), start=1)
        rows = {file: BoxLabels.found(number, size_of(file), *own, ids.values()) for number, (file, own) in numbered}
        files = {split: [file for file in part if file in rows] for split, part in files.items()}
        splits: Any = {split: examples_of(part, objects(map(rows.get, part))) for split, part in files.items() if part}
        dataset = replace(job.dataset, kind=job.task.labels, splits=splits, classes=names, class_ids=ids)
        if "train" in splits and not dataset.class_counts("train").any():
            remedy = "Try another wording, give --examples, or lower" if self._reads_names else "Lower"
            raise UserError(f"The teacher finds nothing at score {thresholds.min():g}. {remedy} --teacher-threshold.")
        found = box_labels((file, labels[file]) for file in files["train"])
        census = Census.of(teacher.head, found, len(files["train"]), "training picture")
        census.thresholds = dict(zip(names, thresholds.tolist(), strict=True))
        census.announce()
        plan = job.task.trainer.plan(replace(job, dataset=self._with_examples(dataset)))

        def first_fit(own: Plan) -> FirstFit:
            scores = {file: np.concatenate([part.scores for part in parts]) for file, parts in judged.items()}
            distributed.from_first(lambda: write_labels(job, dataset, answers, scores))
            return plan.first_fit(own)

        assert isinstance(plan.evaluator, HeadEvaluator)
        evaluator = BoxStudentEvaluator(plan.evaluator, teacher, truth, {"teacher": answers, "labels": labels}, census)
        return replace(plan, evaluator=evaluator, first_fit=first_fit, untimed_seconds=untimed)

    @property
    def _reads_names(self) -> bool:
        return isinstance(self.teacher.network, PromptedBoxes)

    def _thresholds(self, answers: list[Boxes]) -> np.ndarray:
        head, given = self.teacher.head, self.options.teacher_threshold
        if self._reads_names and not given:
            return class_thresholds(answers, head)
        return np.full(len(head.classes), given or head.threshold)

    def _judged(self, boxes: Boxes, thresholds: np.ndarray) -> tuple[Boxes, Boxes]:
        if self._reads_names:
            return sure_and_doubtful(boxes, thresholds)
        return self.teacher.head.reported(boxes.where(boxes.scores >= float(thresholds[0]))), boxes.where(slice(0))

    def _with_examples(self, dataset: DataSet[Any]) -> DataSet[Any]:
        """They train with their own boxes, in place of the teacher's. Their classes are the teacher's first."""
        if not self.examples or "train" not in dataset.splits:
            return dataset
        held = [file for split, part in dataset.splits.items() if split != "train" for file in part.files]
        train, examples = dataset.splits["train"], self.examples.splits["train"]
        examples = examples.take(~np.array(also_in(examples.files.tolist(), held), bool))
        train = train.take(~np.array(also_in(train.files.tolist(), examples.files.tolist()), bool))
        return replace(dataset, splits=dataset.splits | {"train": joined([train, examples])})


@dataclass
class BoxStudentEvaluator(Evaluator):
    own: HeadEvaluator
    """The task's, on the teacher's labels."""
    teacher: Teacher
    truth: DataSet[Any] | None
    boxes: dict[str, dict[str, Boxes]]
    """The teacher's by picture: all of them, and those that became labels."""
    census: Census

    def validate(self, model: Model) -> Row:
        return self.own.validate(model)

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        return partial(self._outcome, model, self.own.select(model, candidates))

    def _outcome(self, model: Model, on_labels: Callable[[], Outcome]) -> Outcome:
        job, taught, outcome, others = self.own.job, self.teacher.head, on_labels(), {}
        ours = self.own.score(model, "val")
        theirs = [self.boxes["labels"][file] for file in ours.examples.files]
        agreed = taught.kind.agreement(ours.reported, theirs, (ours.head.threshold, 0))
        if truth := self.truth:
            scorer = HeadEvaluator(replace(job, dataset=truth))
            outcome = replace(scorer.outcome(model, [], scorer.score(model, "val")), curve_ends=outcome.curve_ends)
            for key, boxes in self.boxes.items():
                answers = ((row, boxes[file]) for row, file in enumerate(truth.splits["val"].files) if file in boxes)
                others[key] = job.task.judge(taught, truth, "val", answers).headline()
        outcome.remarks = [
            "The threshold was chosen on the teacher's labels for val. The weights were chosen on no split.",
            "Scores are against "
            + (
                "the data's own labels."
                if truth
                else "the teacher's labels, not the truth: they show agreement, not accuracy."
            ),
            *job.dataset.caveats("val"),
            *self.census.warnings(),
        ]
        if not truth:
            outcome.metrics["scored_against"] = "the teacher's labels"
            outcome.sections = [
                replace(own, title=f"{own.title}, against the teacher's labels") for own in outcome.sections
            ]
        self.census.add_to(compared(outcome, job, model, self.teacher, agreed, others))
        return outcome
