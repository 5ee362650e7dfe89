"""Finds and reads published weights: a file, a folder or a name on the Hugging Face hub."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors.torch
import timm
import torch
from huggingface_hub.errors import HfHubHTTPError

from ..files import read_text
from ..messages import UserError, say
from ..options import HUB_NAME

TENSOR_FILES = ("model.safetensors", "pytorch_model.bin")
SETTINGS_FILES = ("config.json", "preprocessor_config.json", "processor_config.json")
# The last marks a whole download.
TOKENIZER_FILES = (
    *("tokenizer.json", "vocab.json", "vocab.txt", "merges.txt", "spiece.model", "tokenizer.model"),
    *("special_tokens_map.json", "added_tokens.json", "tokenizer_config.json"),
)
HUB_TIMEOUT_SECONDS = 5


class DownloadError(UserError):
    """The hub cannot be reached, or does not serve these weights."""


@dataclass(frozen=True)
class Checkpoint:
    source: str
    tensors: dict[str, torch.Tensor]
    settings: dict[str, Any]
    """The JSON files that came with the tensors, merged."""


def find_checkpoint(source: str, flag: str = "--weights") -> Path:
    """The file of tensors, downloaded if need be."""
    path = Path(source)
    if not path.exists():
        name = source.removeprefix("hf-hub:")
        if not HUB_NAME.fullmatch(name) or path.suffix in (".pt", ".pth", ".bin", ".safetensors"):
            raise UserError(f"{flag} {source} does not exist. Give a file, a folder or a hub name.")
        return _download(name)
    if not path.is_dir():
        return path
    candidates = [path / name for name in TENSOR_FILES if (path / name).exists()]
    if not candidates:
        raise UserError(f"{flag} {source} holds neither {' nor '.join(TENSOR_FILES)}.")
    return candidates[0]


def read_checkpoint(source: str, flag: str = "--weights") -> Checkpoint:
    path = find_checkpoint(source, flag)
    try:
        is_safe = path.suffix == ".safetensors"
        tensors = safetensors.torch.load_file(path) if is_safe else torch.load(path, "cpu", weights_only=True)
        settings: dict[str, Any] = {}
        for name in SETTINGS_FILES if path.name in TENSOR_FILES else ():
            if path.with_name(name).exists():
                settings |= json.loads(read_text(path.with_name(name)))
    except Exception as error:  # each format's parser has its own errors
        raise UserError(f"{flag} {source} is damaged, or holds more than tensors and JSON settings.") from error
    if not isinstance(tensors, dict) or not all(isinstance(value, torch.Tensor) for value in tensors.values()):
        raise UserError(f"{flag} {source} is not a backbone's state dict. For a trained model, use --init.")
    cached = re.search(r"models--timm--([^/\\]+)", str(path))  # timm itself downloads the tensors alone
    return Checkpoint(source, tensors, settings or timm_settings(cached[1] if cached else ""))


def timm_settings(name: str) -> dict[str, Any]:
    """What config.json would say of the weights that timm calls `architecture.tag`."""
    known = timm.get_pretrained_cfg(name) if "." in name and name in timm.list_pretrained() else None
    settings = known and {"num_classes": known.num_classes, "pretrained_cfg": known.to_dict()}
    return settings | {"architecture": name.split(".")[0]} if settings else {}


def _download(repository: str) -> Path:
    cached = {name: huggingface_hub.try_to_load_from_cache(repository, name) for name in TENSOR_FILES + SETTINGS_FILES}
    if repository.startswith("timm/") or isinstance(cached[SETTINGS_FILES[0]], str):
        for name in TENSOR_FILES:
            if isinstance(path := cached[name], str):
                return Path(path)
    with _downloading(repository):
        tensor_file = next(name for name in TENSOR_FILES if _is_served(repository, name))
        say(f"Downloading {repository} from the Hugging Face hub.")
        # The tensors come last, so that a cache which has them has their settings too.
        _download_any(repository, SETTINGS_FILES)
        return Path(huggingface_hub.hf_hub_download(repository, tensor_file))


def download_tokenizer(repository: str, folder: Path) -> None:
    """Into the hub's cache, where `folder` has the model's other files and is named after their revision."""
    if not (folder / TOKENIZER_FILES[-1]).exists():
        with _downloading(repository):
            _download_any(repository, TOKENIZER_FILES, folder.name)


def _download_any(repository: str, names: Sequence[str], revision: str | None = None) -> None:
    for name in names:
        if _is_served(repository, name):
            huggingface_hub.hf_hub_download(repository, name, revision=revision)


@contextmanager
def _downloading(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client lets its transport's errors through
        cause = (str(error).strip() or "it has no weights file").splitlines()[0]
        raise DownloadError(f"Cannot download {repository}: {cause}") from error


def _is_served(repository: str, name: str) -> bool:
    """One short request: a download would retry a dead connection for minutes."""
    try:
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repository, name), timeout=HUB_TIMEOUT_SECONDS)
    except HfHubHTTPError as error:  # a mirror says "not found" without the hub's own error code
        if error.response.status_code == HTTPStatus.NOT_FOUND:
            return False
        raise
    return True
