"""Students of any teacher. What the teacher puts out decides how its student learns."""

from ...engine.model import Model
from ...options import DistillOptions
from ...teachers.opening import open_teacher
from ...teachers.prompted import PromptedPictures
from ..models import open_model
from ..registry import task_named
from .box_student import BoxStudent
from .prompted_student import PromptedStudent
from .student import Student
from .view_student import ViewStudent


def student_of(options: DistillOptions, init: Model | None, format_version: int) -> Student:
    teacher = open_teacher(options, open_model)
    whole = PromptedStudent if isinstance(teacher.network, PromptedPictures) else ViewStudent
    kind = BoxStudent if teacher.head.has_boxes else whole
    return kind(task_named(teacher.head.task), options, init, format_version, teacher)
