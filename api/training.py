"""One run of any training command, from its folder to its report."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from ..datasets.dataset import DataSet
from ..engine import distributed
from ..engine.devices import own_torch_state, pick_device, seed_generators
from ..engine.history import Row
from ..engine.loop import train
from ..engine.model import Model
from ..engine.model_file import model_bytes
from ..engine.plan import Evaluator, Plan
from ..engine.report import write_report
from ..engine.run_folder import DEMO_DATA, PREDICTIONS, REPORT, Run, check_inputs, claim_run
from ..engine.starting import Start, measure_inherited_norms, start_from, starting_model
from ..files import write_atomically
from ..messages import UserError, say
from ..options import DistillOptions, GuideOptions, MultitaskOptions, TrainOptions
from ..tasks.goal import Goal
from ..tasks.models import HeadSpec, head_class
from ..tasks.multitask.joining import DEMO_MINUTES, head_options, joint_plan, joint_size
from ..tasks.registry import task_named
from ..tasks.trainer import Job
from ..teachers.sources import OUTSIDE_FLAGS


@dataclass(frozen=True)
class TrainingResult:
    metrics: dict[str, Any]
    """The content of metrics.json."""
    model: Path
    folder: Path
    report: Path
    predictions: Path
    """The folder of drawn validation pictures."""
    remarks: list[str]
    """What chose the weights, and what else to know before trusting the scores."""


def run_training(command: str, options: TrainOptions) -> TrainingResult:
    device = pick_device(options.device)
    with distributed.joined(device), own_torch_state(device), ExitStack() as claims:
        run = distributed.from_first(lambda: claims.enter_context(claim_run(options, command)))
        # Other processes may be on machines that do not share the run folder.
        home = Path(claims.enter_context(TemporaryDirectory())) if distributed.rank() else run.folder
        start, plan = _planned(command, run, home / DEMO_DATA, device)
        fingerprints = plan.fingerprint, start.fingerprint()
        if distributed.largest(distributed.from_first(lambda: fingerprints) != fingerprints)[0]:
            raise UserError("The machines of this run have different data or starting weights. Give each the same.")
        distributed.from_first(lambda: run.start(*fingerprints))
        model = start.model.to(device)
        run.began += plan.untimed_seconds
        measure_inherited_norms(start, plan.targets.cache, plan.pictures)
        candidates, finished = plan.first_fit(plan)
        one_fit: Row = {"step": 0, "progress": 1, "epoch": 1, "seconds": time.monotonic() - run.began}
        history = [one_fit] if finished else train(model, plan, run)
        say("Scoring the trained model.")
        return distributed.from_first(lambda: _finish(model.eval(), plan.evaluator, candidates, history, run))


def _goal(command: str, options: TrainOptions, init: Model | None, version: int) -> Goal:
    if isinstance(options, DistillOptions):
        from ..tasks.distillation import student_of

        return student_of(options, init, version)
    if isinstance(options, GuideOptions) and options.teacher:
        from ..tasks.distillation.guided import Guided

        return Guided(task_named(command), options, init, version)
    options.note_unused([*OUTSIDE_FLAGS, "teacher_head", "trust_teacher"], "there is no --teacher")
    return Goal(task_named(command), options, init, version)


def _planned(command: str, run: Run, demo_folder: Path, device: torch.device) -> tuple[Start, Plan]:
    options, version = run.options, distributed.from_first(lambda: run.format_version)
    heads = head_options(options) if isinstance(options, MultitaskOptions) else []
    init = starting_model(options, head_class)
    goals = [_goal(*own, init, version) for own in heads or [(command, options)]]
    folders = {goal.name: goal.options.data or demo_folder / (goal.name if heads else "") for goal in goals}
    for goal in goals:
        if options.is_demo:
            goal.write_demo(folders[goal.name])
        elif heads:
            distributed.from_first(partial(check_inputs, run, goal.options))
    began = time.monotonic()
    sets = {goal.name: _described(goal.read(folders[goal.name]), goal.name * bool(heads)) for goal in goals}
    reading_seconds = time.monotonic() - began

    size = partial(joint_size, goals) if heads else goals[0].task.trainer.size
    if options.budget_ms and not options.resume:
        from ..export.budget import within_budget

        specs = [HeadSpec(goal.task, goal.options, goal.outputs(sets[goal.name])) for goal in goals]
        options = run.options = distributed.from_first(partial(within_budget, options, specs, size(options)[1]))
    if options.is_demo:
        options = _as_demo(options, DEMO_MINUTES if heads else goals[0].task.trainer.demo_minutes)
    for goal in goals:
        own = goal.options.changed(data=folders[goal.name], minutes=options.minutes) if heads else options
        goal.options = goal.task.trainer.completed(own, init, goal.trained)
    options = options if heads else goals[0].options
    seed_generators(options.seed, device)
    pretrained = None if init or heads or version < 4 else goals[0].task.trainer.pretrained(options)
    bits = max(own.bit_depth or 0 for own in sets.values())
    start = start_from(options, init, pretrained, list(sets), size(options), bits)

    run.began = time.monotonic() - reading_seconds
    shared = start, run.folder, len(heads)
    jobs = [
        Job(goal.task, goal.name, goal.options, sets[goal.name], goal.trained, *shared, format_version=version)
        for goal in goals
    ]
    plans = [goal.plan(job) for goal, job in zip(goals, jobs, strict=True)]
    return start, joint_plan(options, jobs, plans) if heads else plans[0]


def _described(dataset: DataSet[Any], head: str) -> DataSet[Any]:
    sizes = ", ".join(f"{split} {len(pictures):,}" for split, pictures in dataset.splits.items())
    say("\n  ".join([f"Head {head}: " * bool(head) + dataset.headline(), f"Pictures: {sizes}.", *dataset.remarks()]))
    return dataset


def _as_demo(options: TrainOptions, minutes: float) -> TrainOptions:
    """A demo is short, and downloads nothing."""
    say("This is a demo on generated shapes.")
    weights = "none" if options.weights == "auto" and not options.init else options.weights
    return options.changed(minutes=None if options.epochs else options.minutes or minutes, weights=weights)


def _finish(
    model: Model, evaluator: Evaluator, candidates: dict[str, Model], history: list[Row], run: Run
) -> TrainingResult:
    scored = evaluator.select(model, candidates)
    model.aids.clear()
    path = run.save_model(model_bytes(model))
    outcome = scored()
    for file, content in outcome.files.items():
        write_atomically(file, content)
    history[-1] |= outcome.curve_ends
    metrics = outcome.metrics | {"training_seconds": history[-1]["seconds"], "demo": model.demo}
    run.save_scores(metrics, history)
    write_report(run.folder / REPORT, outcome, model, history)
    return TrainingResult(metrics, path, run.folder, run.folder / REPORT, run.folder / PREDICTIONS, outcome.remarks)
