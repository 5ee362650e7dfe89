"""One run of any training command, from its folder to its report."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ..engine import team
from ..engine.devices import pick_device
from ..engine.history import Row
from ..engine.loop import train
from ..engine.model import Model
from ..engine.model_file import save_model
from ..engine.report import Report, write_report
from ..engine.run_folder import DEMO_DATA, PREDICTIONS, REPORT, Run, claim_run
from ..engine.starting import check_start, settle_inherited_norms, start_from
from ..files import write_atomically
from ..inference.results import TrainingResult
from ..messages import say
from ..options import TrainOptions
from .heads import HEAD_KINDS
from .trainer import SomeOptions, Trainer

NewTrainer = Callable[[SomeOptions, Path], Trainer]
# Fills in the backbone, width and resolution that --budget-ms leads to.
FitBudget = Callable[[Trainer], TrainOptions]


def run_training(options: SomeOptions, command: str, new_trainer: NewTrainer, fit_budget: FitBudget) -> TrainingResult:
    device = pick_device(options.device)
    team.join(device)
    with ExitStack() as claims:
        run = team.from_first(lambda: claims.enter_context(claim_run(options, command)))
        trainer = new_trainer(run.options, run.folder)
        if run.options.budget_ms and not run.options.resume:
            trainer.options = run.options = team.from_first(lambda: fit_budget(trainer))
        if trainer.options.is_demo:
            trainer.use_demo_options()
        chosen = trainer.options
        start = start_from(chosen, *trainer.defaults(), HEAD_KINDS)
        model = start.model
        start = check_start(start, trainer.choose_heads(model), trainer.resolution(model), chosen.freeze_backbone)
        # Other processes may be on machines that do not share the run folder.
        home = Path(claims.enter_context(TemporaryDirectory())) if team.rank() else run.folder
        data = Path(chosen.data or home / DEMO_DATA)
        if chosen.is_demo:
            trainer.write_demo(data)
        run.began = time.monotonic()
        trainer.version_1 = team.from_first(lambda: run.version_1)
        trainer.set_up(start, data)
        model.bit_depth = trainer.dataset.bit_depth or model.bit_depth
        run.began += trainer.untimed_seconds
        run.fingerprint = trainer.fingerprint + start.fingerprint()
        team.check_alike(run.fingerprint)
        team.from_first(run.start)
        model.to(device)
        settle_inherited_norms(start, trainer.cache, trainer.objective.pictures)
        history: list[Row]
        if trainer.prepare(start):
            history = [{"step": 0, "progress": 1, "epoch": 1, "seconds": time.monotonic() - run.began}]
        else:
            history = train(model, trainer.objective, trainer.recipe, chosen, run)
        return team.from_first(lambda: _finish(trainer, model.eval(), history, run))


def _finish(trainer: Trainer, model: Model, history: list[Row], run: Run) -> TrainingResult:
    say("Scoring the trained model.")
    trainer.settle(model)
    trainer.record(model)
    save_model(model, run.model_path)
    outcome = trainer.conclude(model)
    for path, content in outcome.files.items():
        write_atomically(path, content)
    history[-1] |= outcome.curve_ends
    metrics = outcome.metrics | {"training_seconds": history[-1]["seconds"], "demo": model.demo}
    run.save_scores(metrics, history)
    report = Report(outcome.title, outcome.remarks + outcome.notes, outcome.sections)
    write_report(run.folder / REPORT, report, model, history)
    paths = run.model_path, run.folder, run.folder / REPORT, run.folder / PREDICTIONS
    return TrainingResult(metrics, *paths, outcome.remarks + trainer.dataset.caveats("val"))
