"""Runs a model on pictures, from files to final boxes."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from ...engine.model import Model
from ...inference.pictures import PictureError, Source, network_input
from ...inference.results import Boxes
from .boxes import suppress
from .head import DetectionHead
from .threshold import LOWEST_THRESHOLD

# Scoring also wants unlikely boxes, which lengthen the precision-recall curve, but only this many before NMS.
FAINTEST_SCORE, FAINT_CANDIDATES = 0.005, 2000
MOST_CANDIDATES = 30_000
PIXELS_AT_ONCE = 8 * 320 * 320


class Detector:
    """Gives every box that reaches the threshold or, with `for_scoring`, every box that any score could need."""

    def __init__(
        self,
        model: Model,
        *,
        for_scoring: bool = False,
        threshold: float | None = None,
        most_candidates: int = MOST_CANDIDATES,
    ) -> None:
        self.model = model.for_inference()
        self.heads = {name: head for name, head in self.model.heads.items() if isinstance(head, DetectionHead)}
        self._for_scoring = for_scoring
        self._threshold = threshold
        self._most_candidates = most_candidates

    def run(self, sources: Iterable[Source]) -> Iterator[dict[str, Boxes] | PictureError]:
        """Each head's boxes for each picture, or why it cannot be read. Holds one batch at a time."""
        remaining = iter(sources)
        batch_size = max(1, PIXELS_AT_ONCE // self.model.resolution**2)
        with ThreadPoolExecutor(batch_size) as pool:
            while loaded := list(pool.map(self._load, itertools.islice(remaining, batch_size))):
                results = self._detect([item for item in loaded if not isinstance(item, PictureError)])
                yield from (item if isinstance(item, PictureError) else next(results) for item in loaded)

    def _load(self, source: Source) -> tuple[np.ndarray, tuple[int, int]] | PictureError:
        try:
            return network_input(source, self.model.resolution)
        except PictureError as error:
            return error

    def _detect(self, loaded: list[tuple[np.ndarray, tuple[int, int]]]) -> Iterator[dict[str, Boxes]]:
        pixels = torch.from_numpy(np.stack([pixels for pixels, _ in loaded])).to(self.model.backbone.gain.device)
        with torch.inference_mode():
            outputs = {name: [part.cpu() for part in parts] for name, parts in self.model(pixels).items()}
        for index, (_, size) in enumerate(loaded):
            yield {
                name: self._final_boxes(head, outputs[name][0][index], outputs[name][1][index], size)
                for name, head in self.heads.items()
            }

    def _final_boxes(self, head: DetectionHead, boxes: Tensor, scores: Tensor, size: tuple[int, int]) -> Boxes:
        threshold = head.threshold if self._threshold is None else self._threshold
        candidates = self._most_candidates
        if self._for_scoring:
            threshold = FAINTEST_SCORE
            candidates = int((scores >= LOWEST_THRESHOLD).sum().clamp(FAINT_CANDIDATES, candidates))
        side = self.model.resolution
        boxes, scores, labels = suppress(
            boxes.clamp(0, side),
            scores,
            least_score=threshold,
            overlap=head.nms_overlap,
            candidates=candidates,
            most=None,
        )
        return Boxes(boxes.double().numpy() / side * np.tile(size, 2), scores.numpy(), labels.numpy())
