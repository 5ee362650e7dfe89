"""The run's self-contained report.html."""

import base64
import io
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from ..files import write_atomically
from .history import Row
from .model import Model
from .plan import Outcome
from .sections import Chart, Gallery


def write_report(path: Path, report: Outcome, model: Model, history: list[Row]) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["png"] = as_png
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    cost = model.cost()
    facts = (
        f"{model.backbone.spec} at {model.size} px · {cost.parameters.total() / 1e6:.2f} M parameters · "
        f"{cost.mult_adds.total() / 1e6:,.0f} M mult-adds · "
        f"{history[-1]['epoch']:.1f} epochs in {history[-1]['seconds']:,.0f} s"
    )
    galleries = [section for section in report.sections if isinstance(section, Gallery) and section.pictures]
    sections = [section for section in report.sections if not isinstance(section, Gallery)]
    sections += [_curves(history)] if len(history) > 1 else []
    page = template.render(report=report, facts=facts, demo=model.demo, sections=sections, galleries=galleries)
    write_atomically(path, page.encode(errors="replace"))


def as_png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    return png.getvalue()


def _curves(history: list[Row]) -> Chart:
    names = dict.fromkeys(name for row in history for name in row)
    losses = [name for name in names if name.endswith("_loss")]
    panels = {
        "Training loss": ["loss", *losses] if len(losses) > 1 else ["loss"],
        "Validation score": [name for name in names if name.startswith("val_")],
    }
    figure = Figure(figsize=(10, 3.2))
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.15, top=0.9, wspace=0.15)
    for axes, (title, series) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for name in series:
            rows = [row for row in history if row.get(name) is not None]
            label = name.replace("_", " ").strip()
            axes.plot([row["epoch"] for row in rows], [row[name] for row in rows], ".-", label=label)
        axes.update_datalim([(0, 0)])  # so that the margin above a flat curve is a share of the whole axis
        axes.set(title=title, xlabel="epoch", xlim=(0, None), ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    return Chart("Curves", figure, "Where val is large, scores before the last come from a sample of it.")
