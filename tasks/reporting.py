"""Each task's part of the report, and the drawn samples."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..datasets.cache import Stored
from ..engine.report import Section
from ..engine.run_folder import PREDICTIONS, SAMPLE_PREFIX
from ..inference.drawing import as_jpeg, draw_prediction
from ..inference.network import Network
from ..inference.pictures import PictureError
from ..inference.results import prediction_of
from ..options import Task
from .attributes.report import attribute_sections
from .classification.report import class_sections
from .detection.report import detection_sections
from .embeddings.report import embedding_sections
from .geolocation.report import place_sections
from .report_parts import SAMPLE_SIDE, Scores, spread
from .scoring import Findings

SECTIONS: dict[Task, Callable[[Scores, Any], list[Section]]] = {
    "detect": detection_sections,
    "classify": class_sections,
    "geolocate": place_sections,
    "attributes": attribute_sections,
    "embed": embedding_sections,
}


def sections(task: Task, scores: Scores, findings: Findings) -> list[Section]:
    """`findings` are those of the first split in `scores`."""
    return SECTIONS[task](scores, findings)


def sample_files(network: Network, sources: Sequence[Stored], path: Callable[[str], Path]) -> dict[Path, bytes]:
    files, sample = {}, [sources[index] for index in spread(len(sources))]
    for number, (source, answers) in enumerate(zip(sample, network.run(sample), strict=True), start=1):
        if not isinstance(answers, PictureError):
            drawn = draw_prediction(source, prediction_of(None, network.description, answers), SAMPLE_SIDE)
            files[path(f"{PREDICTIONS}/{SAMPLE_PREFIX}{number}-{Path(str(source)).stem[:100]}.jpg")] = as_jpeg(drawn)
    return files
