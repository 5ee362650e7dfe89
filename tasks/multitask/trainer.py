"""Trains several heads together, each with its own task's trainer."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path

from ...engine import team
from ...engine.model import Model
from ...engine.objective import HeadObjective
from ...engine.recipe import Recipe
from ...engine.run_folder import MODEL
from ...engine.starting import Start, adapt_recipe
from ...files import check_outputs
from ...messages import UserError, say
from ...options import TRAINING_OPTIONS, MultitaskOptions
from ..blank import HeadPlan
from ..detection.trainer import DetectionTrainer
from ..trainer import Outcome, Trainer
from ..trainers import TRAINERS
from .config import DEMO_HEADS, read_heads
from .objective import JointObjective, main_point

RECIPE = Recipe("muon", 6e-4, 16, 0.05, frozen_stride=4, frozen_norms=True)
SCRATCH_LR, DEMO_RESOLUTION = 4e-3, 96
# A head's own table may set these. Of the rest, it takes the run's.
NOT_PASSED_ON = ("file", "config", "data", "lr", "batch_size", "head")


class MultitaskTrainer(Trainer[MultitaskOptions]):
    demo_minutes = 1.25

    def __init__(self, options: MultitaskOptions, folder: Path) -> None:
        super().__init__(options, folder)
        if options.data or options.head:
            raise UserError(
                "A multitask run takes each head's name and data from its TOML file. Leave out --data and --head."
            )
        shared = {
            name: value for name, value in asdict(options).items() if name not in NOT_PASSED_ON and value is not None
        }
        demo = {name: (command, TRAINING_OPTIONS[command](**shared)) for name, command in DEMO_HEADS.items()}
        heads = read_heads(Path(options.file), shared) if options.file else demo
        inputs = [Path(path) for _, own in heads.values() for path in (own.data, getattr(own, "teacher", None)) if path]
        if folder.resolve() in map(Path.resolve, inputs):
            raise UserError(
                "--out is a head's data folder, where drawn pictures would be read as data. Choose another."
            )
        check_outputs([Path(options.save or folder / MODEL)], overwrite=True, inputs=inputs)
        self.parts: list[Trainer] = [TRAINERS[command](own, folder, name) for name, (command, own) in heads.items()]

    def defaults(self) -> tuple[str, int]:
        """The resolution is that of the head that needs the most."""
        resolution = max(part.defaults()[1] for part in self.parts)
        return (
            "v1" if self.options.recipe == "paper" else "v4-small",
            DEMO_RESOLUTION if self.options.is_demo else resolution,
        )

    def plans(self) -> list[HeadPlan]:
        return [plan for part in self.parts for plan in part.plans()]

    def write_demo(self, root: Path) -> None:
        for part in self.parts:
            part.write_demo(root / part.name)

    def choose_heads(self, model: Model) -> list[str]:
        return [name for part in self.parts for name in part.choose_heads(model)]

    def set_up(self, start: Start, data: Path) -> None:
        recipe = replace(RECIPE, lr=SCRATCH_LR) if start.origin == "random" else RECIPE
        objectives, batch_sizes = [], []
        for part in self.parts:
            say(f"Head {part.name}:")
            part.version_1 = self.version_1
            part.cache_share = 1 / len(self.parts)
            part.set_up(start, Path(part.options.data or data / part.name))
            assert isinstance(part.objective, HeadObjective)
            objectives.append(part.objective)
            size = part.options.batch_size or self.options.batch_size or min(RECIPE.batch_size, part.recipe.batch_size)
            batch_sizes.append(size + -size % team.size())
        if self.options.recipe == "paper":
            recipe = min((part.recipe for part in self.parts), key=lambda own: own.lr)
        head_lrs = {part.name: part.recipe.lr for part in self.parts}
        self.recipe = replace(adapt_recipe(recipe, start, self.options), batch_size=sum(batch_sizes), head_lrs=head_lrs)
        mixed = not self.recipe.frozen_norms
        for part in self.parts if mixed else ():
            if isinstance(part, DetectionTrainer):  # one batch has one size
                part.objective.framework = replace(part.objective.framework, any_window=False)
        self.objective = JointObjective(objectives, batch_sizes, mixed=mixed)
        settings = repr([(part.name, part.recipe, *_choices(part)) for part in self.parts] + [batch_sizes])
        self.fingerprint = (
            "".join(part.fingerprint for part in self.parts) + hashlib.sha256(settings.encode()).hexdigest()
        )
        self.dataset = self.parts[0].dataset
        self.cache, self.untimed_seconds = self.parts[0].cache, sum(part.untimed_seconds for part in self.parts)

    def prepare(self, start: Start) -> bool:
        for part in self.parts:
            part.prepare(start)
        return False

    def settle(self, model: Model) -> None:
        for part in self.parts:
            part.settle(model)

    def record(self, model: Model) -> None:
        for part in self.parts:
            part.record(model)

    def conclude(self, model: Model) -> Outcome:
        outcomes = {part.name: part.conclude(model) for part in self.parts}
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
            dict(main_point(name, own.curve_ends) for name, own in outcomes.items()),
        )


def _choices(part: Trainer) -> list[object]:
    """What a head's table says, other than where its files are. A resumed run must find it unchanged."""
    return [
        getattr(part.options, name, None)
        for name in ("flip", "colour", "framework", "proposals", "views", "temperature")
    ]
