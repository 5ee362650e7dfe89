"""Scores one head during its run and at its end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..datasets.trained_on import record_of
from ..engine.history import Row
from ..engine.model import Model
from ..engine.network import TorchNetwork
from ..engine.plan import Evaluator, Outcome
from ..engine.run_folder import SAMPLE_PREFIX
from ..files import short_stem
from ..inference.drawing import Canvas
from ..inference.network import FAINTEST_SCORE
from ..inference.pictures import PictureError
from ..inference.results import prediction_of
from ..messages import figure
from .report_parts import SAMPLE_SIDE, spread
from .task import Findings
from .trainer import Job

FINE_TUNED = "the fine-tuned model"


@dataclass
class HeadEvaluator(Evaluator):
    job: Job
    more_pictures: Sequence[object] = ()
    """Those that train beside the data's own."""
    quick_pictures: int = 256

    def score(self, model: Model, split: str, most: int | None = None) -> Any:
        network = TorchNetwork(model, FAINTEST_SCORE, [self.job.name], quick=bool(most), every_label=True)
        return self.job.task.score(network, self.job.name, self.job.dataset, split, most)

    def curve_points(self, found: Findings) -> Row:
        scores = found.headline()
        return {f"val_{name}": scores[name] for name in self.job.task.metrics}

    def validate(self, model: Model) -> Row:
        return self.curve_points(self.score(model, "val", self.quick_pictures))

    def choose(self, found: dict[str, Any]) -> tuple[str, str, dict[str, float]]:
        """The best candidate, the first of equal ones, with the name of the figure that decides and each one's."""
        merits = {name: own.headline()[self.job.task.metrics[0]] or 0 for name, own in found.items()}
        return max(merits, key=merits.__getitem__), self.job.task.metrics[0], merits

    def record(self, model: Model) -> None:
        model.head(self.job.name).trained_on = record_of(self.job.dataset, self.more_pictures, self.job.earlier)

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        """Fine-tuning must not end below what the frozen backbone gave."""
        found = {name: self.score(own, "val") for name, own in ({FINE_TUNED: model} | candidates).items()}
        chosen, measure, merits = self.choose(found)
        model.load_state_dict(candidates.get(chosen, model).state_dict())
        self.record(model)

        def outcome() -> Outcome:
            listed = "; ".join(f"{name} {figure(merit)}" for name, merit in merits.items())
            remark = f"Val chose {chosen}, so its score is a little flattered ({measure}: {listed})."
            result = self.outcome(model, [remark if candidates else "No split chose the weights."], found[chosen])
            if candidates:
                compared = {name: own.headline() for name, own in found.items()}
                result.metrics |= {"chosen": chosen, "candidates": compared}
            result.curve_ends = self.curve_points(found[FINE_TUNED])
            return result

        return outcome

    def metrics(self, found: Findings) -> dict[str, Any]:
        return found.metrics()

    def outcome(self, model: Model, remarks: list[str], first: Findings) -> Outcome:
        """From the findings on val, or on a set's only split."""
        job = self.job
        has_test = "test" in job.dataset.splits and first.split != "test"
        findings = [first, self.score(model, "test")] if has_test else [first]
        scores = {part["split"]: part for part in map(self.metrics, findings)}
        results = {job.path(f"results-{own.split}.json"): file for own in findings if (file := own.results_file())}
        return Outcome(
            f"{job.task.name} on {'the demo set' if model.demo else job.dataset.root.name}",
            next(iter(scores.values())) | {"test": scores.get("test")},
            remarks + job.dataset.caveats("val"),
            job.task.trainer.sections(scores, first),
            job.dataset.remarks(),
            results | self.samples(model),
            self.curve_points(first),
        )

    def samples(self, model: Model) -> dict[Path, bytes]:
        network, files = TorchNetwork(model, heads=[self.job.name]), {}
        sources = self.job.dataset.sources("val") if "val" in self.job.dataset.splits else []
        sample = [sources[index] for index in spread(len(sources))]
        for number, (source, answers) in enumerate(zip(sample, network.run(sample), strict=True), start=1):
            if not isinstance(answers, PictureError):
                drawn = Canvas(source, SAMPLE_SIDE).with_prediction(prediction_of(None, network.description, answers))
                name = f"{SAMPLE_PREFIX}{number}-{short_stem(Path(str(source)), 100)}.jpg"
                files[self.job.path(name)] = drawn.as_jpeg()
        return files
