"""The run's self-contained report.html."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from ..files import write_atomically
from .history import Row
from .model import Model


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    bars: bool = False
    """Draw the last column, a share, as a bar too."""


@dataclass(frozen=True)
class Report:
    title: str
    remarks: list[str]
    tables: list[Table]
    samples: dict[str, dict[str, bytes]]
    """For each sample, its JPEGs by caption."""


def write_report(path: Path, report: Report, model: Model, history: list[Row]) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    cost = model.cost()
    facts = (
        f"{model.backbone.spec} at {model.resolution} px · {cost.parameters.total() / 1e6:.2f} M parameters · "
        f"{cost.mult_adds.total() / 1e6:,.0f} M mult-adds · "
        f"{history[-1]['epoch']:.1f} epochs in {history[-1]['seconds']:,.0f} s"
    )
    page = template.render(report=report, facts=facts, demo=model.demo, curves=_curves(history))
    write_atomically(path, page.encode(errors="replace"))


def _curves(history: list[Row]) -> bytes:
    names = dict.fromkeys(name for row in history for name in row)
    panels = {
        "Training loss": [name for name in names if name.endswith("loss")],
        "Validation score": [name for name in names if name.startswith("val_")],
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for axes, (title, series) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for name in series:
            rows = [row for row in history if row.get(name) is not None]
            axes.plot([row["epoch"] for row in rows], [row[name] for row in rows], ".-", label=name.replace("_", " "))
        axes.set(title=title, xlabel="epoch", xlim=(0, None), ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return svg.getvalue()
