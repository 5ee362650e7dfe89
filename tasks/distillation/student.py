"""What a teacher puts out decides how its student learns."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...datasets.dataset import DataSet
from ...engine.plan import Plan
from ...messages import UserError, say
from ...options import DistillOptions, flag
from ...teachers.opening import open_teacher
from ..goals import Goal, Planner, Reader
from ..models import open_model
from ..registry import task_named
from ..trainer import Job
from .box_student import read_for_boxes
from .view_student import read_for_views


def student_goal(options: DistillOptions) -> Goal:
    teacher = open_teacher(options, open_model)
    teacher = teacher.limited(options.classes) if options.classes else teacher
    about, head, task = teacher.network.description, teacher.head, task_named(teacher.head.task)
    if options.is_demo and not about.demo:
        raise UserError(
            f"{options.teacher} knows real pictures, and the demo set would teach nothing. Add --data FOLDER."
        )
    fitting = {"pairs_data": bool(head.dimensions)} | dict.fromkeys(
        ("framework", "teacher_threshold", "proposals"), head.has_boxes
    )
    if unfit := [flag(name) for name, fits in fitting.items() if getattr(options, name) and not fits]:
        raise UserError(f"{unfit[0]} is not for this teacher, whose task is {task.name}.")

    def read(reader: Reader) -> tuple[DataSet[Any], Planner]:
        dataset, planner = (read_for_boxes if head.has_boxes else read_for_views)(teacher, task, reader, options)

        def plan(job: Job) -> Plan:
            say(f"Teacher: {options.teacher}, to {task.name} at {about.resolution} px.")
            if about.demo and not options.is_demo:
                say(f"{options.teacher} was trained on the demo set, and knows only its shapes.")
            options.note_unused(["face_crop"] * (not head.dimensions), "the teacher gives no embedding")
            own, file = planner(job), Path(str(options.teacher))
            return replace(
                own,
                fingerprint=own.fingerprint + (hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""),
            )

        return dataset, plan

    return Goal(task, options, read)
