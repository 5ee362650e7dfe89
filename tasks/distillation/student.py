"""What every student shares: its teacher, and data that may or may not have labels."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from ...datasets.dataset import DataSet
from ...datasets.labels.none import UNLABELLED
from ...datasets.likeness import unseen
from ...datasets.notes import NoLabels
from ...datasets.trained_on import together
from ...engine.plan import Plan
from ...inference.description import TrainedOn
from ...messages import UserError, say
from ...options import FilePath, flag
from ...teachers.prompted import Prompted
from ...teachers.teacher import Teacher
from ..goal import Goal
from ..trainer import Job


@dataclass
class Student(Goal):
    teacher: Teacher
    truth: DataSet[Any] | None = None
    """Labels that fit the teacher. They only score."""
    rest: list[str] = field(default_factory=list)
    """The pictures that those labels leave out."""
    unfit: ClassVar[tuple[str, ...]] = ()
    """The flags of other kinds of teacher."""

    def __post_init__(self) -> None:
        options = self.options
        if options.is_demo and not self.teacher.network.description.demo:
            raise UserError(f"{options.teacher} knows real pictures, which a demo lacks. Add --data FOLDER.")
        for name in (*self.unfit, *["pairs_data"] * (not self.teacher.head.dimensions)):
            if getattr(options, name):
                raise UserError(f"{flag(name)} is not for this teacher, whose task is {self.task.name}.")

    @property
    def examples(self) -> DataSet[Any] | None:
        return self.teacher.network.examples if isinstance(self.teacher.network, Prompted) else None

    @property
    def seen(self) -> TrainedOn | None:
        return together(super().seen, self.teacher.head.trained_on) if self.examples else super().seen

    def pictures(self, data: FilePath, face_crop: bool | None = None) -> DataSet[Any]:
        return self.labels(data, UNLABELLED, face_crop=face_crop, crop_to_box=False)

    def read_truth(self, data: FilePath) -> DataSet[Any] | None:
        try:
            unlabelled = "background" if self.options.unlabelled == "background" else "skip"
            truth = self.labels(data, self.task.labels, face_crop=None, unlabelled=unlabelled)
        except NoLabels:
            return None
        return self.divided(truth) if self.task.fits(self.teacher.head, truth) else None

    def left_out(self, truth: DataSet[Any], data: FilePath) -> list[str]:
        """In a half-labelled folder, the rest is what the teacher is for."""
        pictures = None if self.options.unlabelled == "skip" else self.pictures(data).splits.get("train")
        listed = {file for part in truth.splits.values() for file in part.files}
        rest = [file for file in (pictures.files if pictures else ()) if file not in listed]
        return unseen(rest, [file for split, part in truth.splits.items() if split != "train" for file in part.files])

    def outputs(self, dataset: DataSet[Any]) -> int | None:
        return len(self.teacher.head.classes) or self.teacher.head.dimensions

    def plan(self, job: Job) -> Plan:
        options, about = self.options, self.teacher.network.description
        say(f"Teacher: {options.teacher}, to {self.task.name} at {about.size} px.")
        if about.demo and not job.start.model.demo:
            say(f"{options.teacher} was trained on the demo set, and knows only its shapes.")
        if not self.truth:
            say("No labels fit the teacher, so the student is scored against the teacher.")
        if not self.truth or self.teacher.head.dimensions:
            options.note_unused(["unlabelled", "crop_to_box"], "the data's labels are not read")
        options.note_unused(["face_crop"] * (not self.teacher.head.dimensions), "the teacher gives no embedding")
        plan = self.taught(job)
        return replace(plan, fingerprint=plan.fingerprint + self.teacher.fingerprint)

    @abstractmethod
    def taught(self, job: Job) -> Plan:
        """The task's plan, with the teacher's answers as its targets."""
