"""An attribute model's part of the report."""

from ...engine.sections import Gallery, Section, Table
from ...messages import figure, some_of
from ..report_parts import Scores, captioned, result_table, spread
from .scoring import AttributeFindings


def attribute_sections(scores: Scores, found: AttributeFindings) -> list[Section]:
    rows = [
        [
            name,
            f"{part['positives']:,} of {part['labelled']:,}",
            *(figure(part[key]) for key in ("accuracy", "baseline_accuracy", "AP")),
        ]
        for name, part in scores["val"]["per_attribute"].items()
    ]
    sources = found.examples.sources()
    return [
        result_table(scores, {"mean_AP": "mean AP", "accuracy": "accuracy"}),
        Table("Attributes", ["attribute", "val positives", "accuracy", "majority's accuracy", "AP"], rows, bars=True),
        Gallery(
            "Validation pictures", [captioned(sources[index], _caption(found, index)) for index in spread(len(sources))]
        ),
    ]


def _caption(found: AttributeFindings, index: int) -> str:
    classes, labels = found.dataset.classes, found.examples.labels[index]
    verdicts = {classes[column]: (scores[index] >= 0.5, labels[column]) for column, scores in found.scores.items()}
    kinds = {"found": (True, 1), "missed": (False, 1), "wrongly found": (True, 0)}
    lists = {kind: [name for name, verdict in verdicts.items() if verdict == wanted] for kind, wanted in kinds.items()}
    return "\n".join(f"{kind}: {some_of(names)}" for kind, names in lists.items() if names) or "none, rightly"
