"""A large model that turns pictures, and perhaps words, into features. It has no classes of its own."""

import hashlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ..engine.devices import training_dtype
from ..inference.pictures import PictureError, Region, Source, read_picture, size_of
from ..messages import UserError
from ..threads import in_order
from .loading import from_transformers
from .store import FeatureStore

TEXTS_AT_ONCE = 16
Inputs = dict[str, Tensor]


class Encoded(NamedTuple):
    features: np.ndarray
    size: tuple[int, int]


class _Waiting(NamedTuple):
    key: str | None
    inputs: Inputs
    size: tuple[int, int]


class Encoder(ABC):
    """Features are float16, so that those from the store equal fresh ones."""

    loader: ClassVar[str] = "AutoModel"
    batch_size: ClassVar[int] = 8
    finds_boxes: ClassVar[bool] = False
    reads_names: ClassVar[bool] = True
    takes_any_side: ClassVar[bool] = False
    template: ClassVar[str] = "a photo of {}."
    threshold: ClassVar[float] = 0
    """The score from which its makers show a box."""

    def __init__(self, folder: Path, device: torch.device, side: int | None = None) -> None:
        self.model = from_transformers(self.loader, folder).to(device)
        resized = {"size": {"height": side, "width": side}} if side else {}
        # It runs on the loading threads, where torch's own threads would crowd out the model's.
        self.processor = from_transformers("AutoImageProcessor", folder, backend="pil", **resized)
        self.tokenizer = from_transformers("AutoTokenizer", folder) if self.reads_names else None
        if self.tokenizer is not None and len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
            raise UserError(f"{folder} lacks its tokenizer's files, without which the teacher cannot read names.")
        # bfloat16 is three times as fast where it is native. float16 can overflow in these models.
        self.device, fast = device, training_dtype(device, "auto") == torch.bfloat16
        self.dtype = torch.bfloat16 if fast and self.towers() else torch.float32
        for tower in self.towers():
            tower.to(self.dtype)
        files = sorted((path.name, path.stat()) for path in folder.iterdir() if path.is_file())
        stamps = [(name, status.st_size, status.st_mtime_ns) for name, status in files]
        self._store = FeatureStore(ascii((folder.resolve(), stamps, self.dtype, *resized.values())))
        vision = getattr(self.model.config, "vision_config", None)
        self.side: int = side or getattr(vision, "image_size", 0) or self._own_side()

    def _own_side(self) -> int:
        pixels = self._inputs(Image.new("RGB", (256, 256)))["pixel_values"]
        # SigLIP 2's processor gives a row of 3 colours for each patch.
        return pixels.shape[-1] if pixels.ndim == 4 else round((pixels.numel() / 3) ** 0.5)

    @abstractmethod
    def towers(self) -> list[nn.Module]:
        """The parts that bear a lower precision."""

    @abstractmethod
    def encode(self, inputs: Inputs, sizes: Sequence[tuple[int, int]]) -> Tensor:
        """The features of a batch from the processor, whose pictures had these sizes."""

    def weights_of(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, the row whose product with the features is its logit. Only where it reads names."""
        raise NotImplementedError

    @cached_property
    def dimensions(self) -> int:
        """The length of a picture's vector."""
        return 0 if self.finds_boxes else self.of_pixels(np.zeros((1, 32, 32, 3), np.uint8)).shape[1]

    @property
    def question(self) -> str:
        """What the features depend on besides the picture."""
        return ""

    @property
    def parameters(self) -> int:
        """Those that a picture meets."""
        return sum(own.numel() for name, own in self.model.named_parameters() if "text_" not in name)

    def of_pixels(self, pixels: np.ndarray) -> np.ndarray:
        pictures = map(Image.fromarray, pixels)
        return self._encoded([_Waiting(None, self._inputs(picture), picture.size) for picture in pictures])

    def of_sources(self, sources: Iterable[Source]) -> Iterator[Encoded | PictureError]:
        """Files are looked up in the store, and kept there. Pictures in memory leave no trace."""
        loading = in_order(self._load, sources, ahead=self.batch_size + 1)
        while batch := list(itertools.islice(loading, self.batch_size)):
            waiting = [item for item in batch if isinstance(item, _Waiting)]
            fresh = iter(self._encoded(waiting) if waiting else ())
            yield from (Encoded(next(fresh), item.size) if isinstance(item, _Waiting) else item for item in batch)

    def of_texts(self, texts: Sequence[str], encode: Callable[[list[str]], Tensor]) -> np.ndarray:
        """Vectors of length 1, from the store or from `encode`."""
        known = {text: self._store.get(f"text {text}") for text in texts}
        new = [text for text, vector in known.items() if vector is None]
        for start in range(0, len(new), TEXTS_AT_ONCE):
            with torch.no_grad():
                vectors = nn.functional.normalize(encode(part := new[start : start + TEXTS_AT_ONCE]).float())
            for text, vector in zip(part, vectors.cpu().numpy(), strict=True):
                known[text] = vector
                self._store.put(f"text {text}", vector)
        return np.array([known[text] for text in texts])

    def tokens(self, texts: list[str], most: int, **settings: Any) -> Inputs:
        assert self.tokenizer is not None
        for text, ids in zip(texts, self.tokenizer(texts).input_ids, strict=True):
            if len(ids) > most:
                raise UserError(
                    f"This teacher reads at most {most} tokens, and {text!r:.200} has {len(ids)}. Shorten it."
                )
        return self.tokenizer(texts, return_tensors="pt", **settings).to(self.device)

    def _inputs(self, picture: Image.Image) -> Inputs:
        return self.processor(images=[picture], return_tensors="pt")

    def _load(self, source: Source) -> Encoded | _Waiting | PictureError:
        try:
            key = (name := _name_of(source)) and f"picture {name} {self.question}"
            if key and (features := self._store.get(key)) is not None:
                return Encoded(features, size_of(source))
            picture, size = read_picture(source, at_least=2 * self.side)
            return _Waiting(key, self._inputs(picture), size)
        except PictureError as error:
            return error

    @torch.no_grad()
    def _encoded(self, batch: list[_Waiting]) -> np.ndarray:
        inputs = {name: torch.cat([item.inputs[name] for item in batch]).to(self.device) for name in batch[0].inputs}
        inputs["pixel_values"] = inputs["pixel_values"].to(self.dtype)
        features = self.encode(inputs, [item.size for item in batch]).half().cpu().numpy()
        if not np.isfinite(features).all():
            raise UserError("The teacher put out numbers that are not finite. Its files may be damaged.")
        for item, own in zip(batch, features, strict=True):
            if item.key:
                self._store.put(item.key, own)
        return features


def _name_of(source: Source) -> str | None:
    """By content, so that a file may move and may not change."""
    file, box = (source.picture, source.box) if isinstance(source, Region) else (source, None)
    if isinstance(file, str | Path):
        with suppress(OSError, ValueError), Path(file).open("rb") as opened:  # it is named when it is decoded
            return f"{hashlib.file_digest(opened, 'sha256').hexdigest()} {box}"
    return None
