"""Joins the plans of several heads into one."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ...engine import distributed
from ...engine.history import Row
from ...engine.model import Model
from ...engine.plan import Evaluator, FirstFit, Outcome, Plan
from ...engine.recipe import Recipe
from ...engine.starting import adapt_recipe
from ...messages import UserError
from ...options import MultitaskOptions, TrainOptions
from ..goal import Goal
from ..registry import TASKS
from ..trainer import Job
from .config import read_heads
from .targets import JointTargets

RECIPE = Recipe("muon", 6e-4, 16, 0.05, frozen_stride=4, frozen_norms=True)
SCRATCH_LR, DEMO_RESOLUTION, DEMO_MINUTES = 4e-3, 96, 1.25
# A head's own table may set these. Of the rest, it takes the run's.
NOT_PASSED_ON = ("file", "config", "data", "lr", "batch_size", "head")
# What a resumed run must find unchanged in each head's table.
CHOICES = ("head", "lr", "batch_size", "flip", "colour", "framework", "proposals", "views", "temperature")


def head_options(options: MultitaskOptions) -> list[tuple[str, TrainOptions]]:
    """Each head's command and options."""
    if options.data or options.head:
        raise UserError("Each head's name and data come from the TOML file. Leave out --data and --head.")
    shared = {name: value for name, value in asdict(options).items() if name not in NOT_PASSED_ON and value is not None}
    if options.file:
        return list(read_heads(Path(options.file), shared).values())
    demo = {task: own for task, own in TASKS.items() if own.demo_head}
    return [(task, own.flags(**shared, head=own.demo_head)) for task, own in demo.items() if own.flags]


def joint_size(goals: Sequence[Goal], options: TrainOptions) -> tuple[str, int]:
    """The resolution is that of the head that needs the most."""
    resolution = max(goal.task.trainer.size(goal.options)[1] for goal in goals)
    return "v1" if options.recipe == "paper" else "v4-small", DEMO_RESOLUTION if options.is_demo else resolution


def joint_plan(options: TrainOptions, jobs: Sequence[Job], plans: Sequence[Plan]) -> Plan:
    start, by_head = jobs[0].start, {job.name: plan for job, plan in zip(jobs, plans, strict=True)}
    recipe = replace(RECIPE, lr=SCRATCH_LR) if start.origin == "random" else RECIPE
    if options.recipe == "paper":
        recipe = min((plan.recipe for plan in plans), key=lambda own: own.lr)
    usual = {name: min(RECIPE.batch_size, plan.recipe.batch_size) for name, plan in by_head.items()}
    sizes = [job.options.batch_size or options.batch_size or usual[job.name] for job in jobs]
    sizes = [size + -size % distributed.size() for size in sizes]
    head_lrs = {name: plan.recipe.lr for name, plan in by_head.items()}
    recipe = replace(adapt_recipe(recipe, start, options), batch_size=sum(sizes), head_lrs=head_lrs)
    targets = JointTargets(plans, sizes, mixed=not recipe.frozen_norms)
    choices = repr([[getattr(job.options, name, None) for name in CHOICES] for job in jobs])

    def first_fit(_: Plan) -> FirstFit:
        fits = {head: plan.first_fit(plan).candidates for head, plan in by_head.items()}
        return FirstFit({f"{head}/{name}": model for head, own in fits.items() for name, model in own.items()})

    return Plan(
        recipe,
        [picture for plan in plans for picture in plan.pictures],
        targets,
        JointEvaluator({name: plan.evaluator for name, plan in by_head.items()}),
        "".join(plan.fingerprint for plan in plans)
        + hashlib.sha256(choices.encode()).hexdigest() * (jobs[0].format_version > 1),
        targets.sample,
        first_fit,
        sum(plan.untimed_seconds for plan in plans),
    )


@dataclass
class JointEvaluator(Evaluator):
    parts: dict[str, Evaluator]

    def validate(self, model: Model) -> Row:
        return dict(_main_point(name, part.validate(model)) for name, part in self.parts.items())

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        later = {}
        for head, part in self.parts.items():
            own = {name.partition("/")[2]: other for name, other in candidates.items() if name.startswith(f"{head}/")}
            later[head] = part.select(model, own)
        return lambda: _joined({name: outcome() for name, outcome in later.items()})


def _joined(outcomes: dict[str, Outcome]) -> Outcome:
    return Outcome(
        f"{', '.join(outcomes)} on one backbone",
        {"heads": {name: own.metrics for name, own in outcomes.items()}},
        [f"{name}: {remark}" for name, own in outcomes.items() for remark in own.remarks],
        [
            replace(section, title=f"{name}: {section.title}")
            for name, own in outcomes.items()
            for section in own.sections
        ],
        [f"{name}: {note}" for name, own in outcomes.items() for note in own.notes],
        {path: content for own in outcomes.values() for path, content in own.files.items()},
        dict(_main_point(name, own.curve_ends) for name, own in outcomes.items()),
    )


def _main_point(head: str, points: Row) -> tuple[str, float | None]:
    name, value = next(iter(points.items()))
    return name.replace("val_", f"val_{head}_"), value
