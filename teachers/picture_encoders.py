"""Encoders that give one vector for a picture: DINO, and CLIP and SigLIP, which also read names."""

from collections.abc import Sequence

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from .encoder import Encoder, Inputs


class Dino(Encoder):
    reads_names = False

    def towers(self) -> list[nn.Module]:
        return [self.model]

    def encode(self, inputs: Inputs, sizes: Sequence[tuple[int, int]]) -> Tensor:
        return F.normalize(self.model(**inputs).last_hidden_state[:, 0].float())


class Clip(Encoder):
    def towers(self) -> list[nn.Module]:
        return list(self.model.children())

    def encode(self, inputs: Inputs, sizes: Sequence[tuple[int, int]]) -> Tensor:
        return F.normalize(self.model.get_image_features(**inputs).pooler_output.float())

    def weights_of(self, texts: Sequence[str]) -> np.ndarray:
        most = self.model.config.text_config.max_position_embeddings

        def encode(part: list[str]) -> Tensor:
            # SigLIP reads its last token, and was trained with every text padded to the full length.
            tokens = self.tokens(part, most, padding="max_length", max_length=most, return_attention_mask=False)
            return self.model.get_text_features(**tokens).pooler_output

        return self.of_texts([text.lower() for text in texts], encode) * self.model.logit_scale.exp().item()
