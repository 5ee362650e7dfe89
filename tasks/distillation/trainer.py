"""What a teacher puts out decides how its student is trained."""

from pathlib import Path

from ...messages import UserError, say
from ...options import DistillOptions
from ..trainer import Trainer
from .detector_student import DetectorStudent
from .opening import open_teacher
from .pooled_student import PooledStudent


def student_trainer(options: DistillOptions, folder: Path, name: str | None = None) -> Trainer:
    teacher = open_teacher(options)
    about = teacher.network.description
    if options.is_demo and not about.demo:
        raise UserError(
            f"{options.teacher} knows real pictures, and the demo set would teach nothing. Add --data FOLDER."
        )
    if about.demo and not options.is_demo:
        say(f"{options.teacher} was trained on the demo set, and knows only its shapes.")
    say(f"Teacher: {options.teacher}, to {teacher.head.task} at {about.resolution} px.")
    kind = DetectorStudent if teacher.head.task == "detect" else PooledStudent
    return kind(options, folder, name, teacher)
