"""Students of any teacher. What the teacher puts out decides how its student learns."""

from ...engine.model import Model
from ...options import DistillOptions
from ...teachers.opening import open_teacher
from ..models import open_model
from ..registry import task_named
from .box_student import BoxStudent
from .student import Student
from .view_student import ViewStudent


def student_of(options: DistillOptions, init: Model | None, version_1: bool) -> Student:
    teacher = open_teacher(options, open_model)
    teacher = teacher.limited(options.classes) if options.classes else teacher
    kind = BoxStudent if teacher.head.has_boxes else ViewStudent
    return kind(task_named(teacher.head.task), options, init, version_1, teacher)
