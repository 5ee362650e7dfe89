"""Encoders that find what a name describes. A picture's features have a row for each box, with its corners last."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import box_convert

from .encoder import Encoder, Inputs


class BoxEncoder(Encoder):
    loader, batch_size, finds_boxes = "AutoModelForZeroShotObjectDetection", 1, True


class Owl(BoxEncoder):
    """OWL-ViT and OWLv2. Their boxes do not depend on the names, so a new wording needs no second pass."""

    template, threshold, takes_any_side = "a photo of {}", 0.1, True

    @property
    def _both(self) -> Any:
        return getattr(self.model, self.model.config.model_type)

    def towers(self) -> list[nn.Module]:
        return [self._both, self.model.layer_norm]

    def encode(self, inputs: Inputs, sizes: Sequence[tuple[int, int]]) -> Tensor:
        fit = {"interpolate_pos_encoding": self.side != self.model.config.vision_config.image_size}
        grid, head = self.model.image_embedder(inputs["pixel_values"], **fit)[0].float(), self.model.class_head
        cells = grid.flatten(1, 2)  # (batch, boxes, channels)
        corners = box_convert(self.model.box_predictor(cells, grid, **fit), "cxcywh", "xyxy")
        if getattr(self.processor, "do_pad", False):  # OWLv2's boxes are shares of a square
            corners *= corners.new_tensor([[[max(size) / side for side in size * 2]] for size in sizes])
        # The model's logit is (cosine + shift) * scale.
        terms = torch.cat([F.normalize(head.dense0(cells), dim=2), head.logit_shift(cells)], 2)
        return torch.cat([terms * (F.elu(head.logit_scale(cells)) + 1), corners.clamp(0, 1)], 2)

    def weights_of(self, texts: Sequence[str]) -> np.ndarray:
        most = self.model.config.text_config.max_position_embeddings

        def encode(part: list[str]) -> Tensor:
            return self._both.get_text_features(**self.tokens(part, most, padding=True)).pooler_output

        return np.pad(self.of_texts(texts, encode), ((0, 0), (0, 1)), constant_values=1)


class GroundingDino(BoxEncoder):
    """It reads the names while it looks, so its features are their logits, and a new wording needs a new pass."""

    template, threshold = "{}", 0.25
    _caption = ""

    def towers(self) -> list[nn.Module]:
        return []

    @property
    def question(self) -> str:
        return self._caption

    def weights_of(self, texts: Sequence[str]) -> np.ndarray:
        phrases = [" ".join(text.lower().replace(".", " ").split()) for text in texts]
        self._caption = "".join(f"{phrase}. " for phrase in phrases).strip()
        self._tokens = self.tokens([self._caption], self.model.config.max_text_len, return_offsets_mapping=True)
        starts, ends = self._tokens.pop("offset_mapping")[0].cpu().numpy().T
        last = np.cumsum([len(phrase) + 2 for phrase in phrases]) - 2
        spans = zip(last - list(map(len, phrases)), last, strict=True)
        self._words = [np.flatnonzero((first <= starts) & (starts < ends) & (ends <= end)) for first, end in spans]
        return np.eye(len(texts), dtype=np.float32)

    def encode(self, inputs: Inputs, sizes: Sequence[tuple[int, int]]) -> Tensor:
        found = self.model(**inputs, **{name: own.expand(len(sizes), -1) for name, own in self._tokens.items()})
        logits = torch.stack([found.logits[..., words].amax(2) for words in self._words], 2)
        return torch.cat([logits.clamp(-30, 30), box_convert(found.pred_boxes, "cxcywh", "xyxy").clamp(0, 1)], 2)
