"""The training commands."""

from ..inference.results import TrainingResult
from ..options import TrainOptions
from ..tasks.multitask.trainer import MultitaskTrainer
from ..tasks.trainer import Trainer
from ..tasks.trainers import TRAINERS
from ..tasks.training import run_training


def run_command(command: str, options: TrainOptions) -> TrainingResult:
    return run_training(
        options, command, MultitaskTrainer if command == "multitask" else TRAINERS[command], _fit_budget
    )


def _fit_budget(trainer: Trainer) -> TrainOptions:
    from .budget import within_budget

    return within_budget(trainer)
