"""An embedding's part of the report."""

from matplotlib.figure import Figure

from ...engine.sections import Chart, Section
from ..report_parts import Scores, result_table
from .scoring import PairFindings


def embedding_sections(scores: Scores, found: PairFindings) -> list[Section]:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes = figure.subplots()
    for label, kind in (("different people", ~found.same), ("one person", found.same)):
        axes.hist(found.similarities[kind], bins=40, range=(found.similarities.min(), 1), alpha=0.6, label=label)
    axes.set(xlabel="cosine similarity", ylabel="pairs")
    axes.legend(frameon=False)
    columns = {"accuracy": "accuracy", "true_accept_rate": "true accepts", "false_accept_rate": "at false accepts"}
    return [result_table(scores, columns), Chart("Pairs", figure)]
