"""The student of a teacher that gives boxes, which become its labels."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...datasets.dataset import DataSet, examples_of, objects
from ...engine import distributed
from ...engine.history import Row
from ...engine.model import Model
from ...engine.plan import Evaluator, FirstFit, Outcome, Plan
from ...inference.overlaps import Boxes
from ...messages import UserError
from ...options import FilePath
from ...teachers.teacher import Teacher
from ..evaluator import HeadEvaluator
from ..task import class_places
from ..trainer import Job
from .comparison import compared
from .labelling import as_labels, teacher_boxes, write_labels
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
        untimed, least = time.monotonic() - began, job.options.teacher_threshold or teacher.head.threshold
        labels = {file: boxes.where(boxes.scores >= least) for file, boxes in answers.items()}
        own_ids = truth.class_ids if truth and set(names) <= truth.class_ids.keys() else {}
        ids = {name: own_ids.get(name, number) for number, name in enumerate(names, start=1)}
        rows = {file: as_labels(file, number, labels[file], ids) for number, file in enumerate(labels, start=1)}
        files = {split: [file for file in part if file in rows] for split, part in files.items()}
        splits: Any = {split: examples_of(part, objects(map(rows.get, part))) for split, part in files.items() if part}
        dataset = replace(job.dataset, kind=job.task.labels, splits=splits, classes=names, class_ids=ids)
        if "train" in splits and not dataset.class_counts("train").any():
            raise UserError(f"The teacher finds nothing at score {least:g}. Lower --teacher-threshold.")
        plan = job.task.trainer.plan(replace(job, dataset=dataset))

        def first_fit(own: Plan) -> FirstFit:
            distributed.from_first(lambda: write_labels(job, dataset, answers, labels))
            return plan.first_fit(own)

        assert isinstance(plan.evaluator, HeadEvaluator)
        evaluator = BoxStudentEvaluator(plan.evaluator, teacher, truth, {"teacher": answers, "labels": labels})
        return replace(plan, evaluator=evaluator, first_fit=first_fit, untimed_seconds=untimed)


@dataclass
class BoxStudentEvaluator(Evaluator):
    own: HeadEvaluator
    """The task's, on the teacher's labels."""
    teacher: Teacher
    truth: DataSet[Any] | None
    boxes: dict[str, dict[str, Boxes]]
    """The teacher's by picture: all of them, and those that became labels."""

    def validate(self, model: Model) -> Row:
        return self.own.validate(model)

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        return partial(self._outcome, model, self.own.select(model, candidates))

    def _outcome(self, model: Model, on_labels: Callable[[], Outcome]) -> Outcome:
        job, taught, outcome, others = self.own.job, self.teacher.head, on_labels(), {}
        ours = self.own.score(model, "val")
        theirs = [self.boxes["labels"][file] for file in ours.examples.files]
        agreed = taught.kind.agreement(ours.answers, theirs, (ours.head.threshold, 0))
        if truth := self.truth:
            scorer = HeadEvaluator(replace(job, dataset=truth))
            outcome = replace(scorer.outcome(model, [], scorer.score(model, "val")), curve_ends=outcome.curve_ends)
            for key, boxes in self.boxes.items():
                answers = ((row, boxes[file]) for row, file in enumerate(truth.splits["val"].files) if file in boxes)
                others[key] = job.task.judge(taught, truth, "val", answers).headline()
        outcome.remarks = [
            "The threshold was chosen on the teacher's labels for val. The weights were chosen on no split.",
            "Scores are against " + ("the data's own labels." if truth else "the teacher's labels, not the truth."),
            *job.dataset.caveats("val"),
        ]
        return compared(outcome, job, model, self.teacher, agreed, others)
