"""One run of any training command, from its folder to its report."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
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
from ..engine.plan import Outcome, Plan
from ..engine.report import write_report
from ..engine.run_folder import DEMO_DATA, PREDICTIONS, REPORT, Run, check_inputs, claim_run
from ..engine.starting import Start, measure_inherited_norms, start_from, starting_model
from ..files import write_atomically
from ..messages import UserError, say
from ..options import DataOptions, DistillOptions, MultitaskOptions, TrainOptions
from ..tasks.goals import Goal, Reader, describe, from_labels, write_demo
from ..tasks.models import HeadSpec, head_class
from ..tasks.multitask.joining import DEMO_MINUTES, head_options, joint_plan, joint_size
from ..tasks.registry import task_named
from ..tasks.trainer import Job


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
        return distributed.from_first(
            lambda: _finish(model.eval(), plan.evaluator.select(model, candidates), history, run)
        )


def _goal(command: str, options: TrainOptions) -> Goal:
    if isinstance(options, DistillOptions):
        from ..tasks.distillation.student import student_goal

        return student_goal(options)
    return from_labels(task_named(command), options)


def _planned(command: str, run: Run, demo_folder: Path, device: torch.device) -> tuple[Start, Plan]:
    options = run.options
    heads = head_options(options) if isinstance(options, MultitaskOptions) else []
    goals = [_goal(*own) for own in heads or [(command, options)]]
    for _, own in heads:
        distributed.from_first(partial(check_inputs, run, own))
    init = starting_model(options, head_class)
    names, version_1 = [goal.head_name(init) for goal in goals], distributed.from_first(lambda: run.version_1)
    trained = [init.heads.get(name) if init else None for name in names]
    folders = [
        goal.options.data or write_demo(goal.task, demo_folder / (name if heads else ""))
        for goal, name in zip(goals, names, strict=True)
    ]
    began, readings = time.monotonic(), []
    for goal, name, head, data in zip(goals, names, trained, folders, strict=True):
        earlier = head.trained_on if head else None
        readings.append(
            goal.read(Reader(data, DataOptions.of(goal.options), version_1, earlier, bool(head and not earlier)))
        )
        describe(readings[-1][0], name if heads else "")
    reading_seconds = time.monotonic() - began

    if options.budget_ms and not options.resume:
        options = run.options = distributed.from_first(lambda: _within_budget(run.options, goals, bool(heads)))
    if options.is_demo:
        options = _as_demo(options, DEMO_MINUTES if heads else goals[0].task.trainer.demo_minutes)
    owns = [
        goal.options.changed(data=data, minutes=options.minutes) if heads else options
        for goal, data in zip(goals, folders, strict=True)
    ]
    goals = [
        replace(goal, options=goal.task.trainer.completed(own, init, head))
        for goal, own, head in zip(goals, owns, trained, strict=True)
    ]
    options = options if heads else goals[0].options
    seed_generators(options.seed, device)
    start = start_from(options, init, names, _size(options, goals, bool(heads)))
    _set_bit_depth(start.model, names, [dataset for dataset, _ in readings])

    run.began = time.monotonic() - reading_seconds
    jobs = [
        Job(goal.task, name, goal.options, dataset, start, run.folder, head, len(heads))
        for goal, name, head, (dataset, _) in zip(goals, names, trained, readings, strict=True)
    ]
    plans = [planner(job) for job, (_, planner) in zip(jobs, readings, strict=True)]
    return start, joint_plan(options, jobs, plans, version_1) if heads else plans[0]


def _size(options: TrainOptions, goals: list[Goal], joint: bool) -> tuple[str, int]:
    return joint_size(options, goals) if joint else goals[0].task.trainer.size(options)


def _within_budget(options: TrainOptions, goals: list[Goal], joint: bool) -> TrainOptions:
    from ..export.budget import within_budget

    return within_budget(
        options, [HeadSpec(goal.task, goal.options) for goal in goals], _size(options, goals, joint)[1]
    )


def _as_demo(options: TrainOptions, minutes: float) -> TrainOptions:
    """A demo is short, and downloads nothing."""
    say("This is a demo on generated shapes.")
    weights = "none" if options.weights == "auto" and not options.init else options.weights
    return options.changed(minutes=None if options.epochs else options.minutes or minutes, weights=weights)


def _set_bit_depth(model: Model, trained: list[str], datasets: list[DataSet[Any]]) -> None:
    """Other heads must go on seeing what they saw."""
    if not (model.bit_depth and model.heads.keys() - trained):
        model.bit_depth = max(dataset.bit_depth or 0 for dataset in datasets) or model.bit_depth


def _finish(model: Model, scored: Callable[[], Outcome], history: list[Row], run: Run) -> TrainingResult:
    path = run.save_model(model_bytes(model))
    outcome = scored()
    for file, content in outcome.files.items():
        write_atomically(file, content)
    history[-1] |= outcome.curve_ends
    metrics = outcome.metrics | {"training_seconds": history[-1]["seconds"], "demo": model.demo}
    run.save_scores(metrics, history)
    write_report(run.folder / REPORT, outcome, model, history)
    return TrainingResult(metrics, path, run.folder, run.folder / REPORT, run.folder / PREDICTIONS, outcome.remarks)
