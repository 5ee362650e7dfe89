"""Loads a model's parts through transformers' own classes."""

import logging
from pathlib import Path
from typing import Any

from ..messages import UserError, needs


def from_transformers(loader: str, folder: Path, **settings: Any) -> Any:
    with needs("transformers"):
        import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Where torchao is installed, transformers imports it, and torch warns of its deprecated calls.
    logging.getLogger("torch.utils._pytree").setLevel(logging.ERROR)
    try:
        if not loader.startswith("AutoModel"):
            return getattr(transformers, loader).from_pretrained(folder, trust_remote_code=False, **settings)
        model, report = getattr(transformers, loader).from_pretrained(
            folder, trust_remote_code=False, dtype="float32", output_loading_info=True
        )
    except Exception as error:  # each of its file readers has errors of its own
        raise UserError(f"transformers cannot load the teacher in {folder}: {error!s:.300}") from error
    # It would fill them with random numbers. A pooler that a checkpoint lacks is never read.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise UserError(f"The weights in {folder} do not fit its config.json: they lack {missing[0]}.")
    return model.eval().requires_grad_(False)
