"""Opens a detector together with the second models that `--on-boxes` names."""

import re
from collections.abc import Sequence
from typing import Any

from ..inference.network import Network
from ..inference.pictures import Source
from ..messages import UserError, some_of
from ..options import OutsideOptions, PredictOptions, PromptOptions
from ..teachers.sources import NeedsNames, hub_source
from .opening import open_network, takes_names

EVERY_CLASS = "*"
NO_PROMPT: dict[str, Any] = {"classes": None, "examples": None, "task": None}


def open_networks(options: PredictOptions, pool: Sequence[Source]) -> tuple[Network, dict[str, Network]]:
    """The model, and the second models by the class whose boxes they look at."""
    entries, own = options.on_boxes or [], options
    # No detector needs a --teacher-… flag. --classes and --examples go to the first model that cannot do without.
    passed_on = any(takes_names(entry.partition("=")[2] or ".") for entry in entries) and not takes_names(options.model)
    if entries:
        plain = {name: value for name, value in vars(OutsideOptions()).items() if name != "device"}
        own = options.changed(**plain | (NO_PROMPT if passed_on else {}))
    network = open_network(options.model, own, options.threshold, options.heads, pool=pool)
    classes = [name for head in network.description.heads.values() if head.has_boxes for name in head.classes]
    seconds: dict[str, Network] = {}
    opened: dict[str, Network] = {}
    for entry in entries:
        if not classes:
            raise UserError(f"--on-boxes needs a detector, which {options.model} is not.")
        fitting = (name for name in (*classes, EVERY_CLASS) if entry.startswith(f"{name}="))
        if (name := max(fitting, key=len, default=None)) is None:
            raise UserError(f"--on-boxes takes CLASS=MODEL, not {entry}. Classes: {some_of(classes, 20)}, or *.")
        if (model := entry[len(name) + 1 :]) not in opened:
            opened[model] = _second(model, options, passed_on)
        second = opened[model]
        seconds = dict.fromkeys(classes, second) | seconds if name == EVERY_CLASS else seconds | {name: second}
    return network, seconds


def _second(model: str, options: PredictOptions, passed_on: bool) -> Network:
    """A teacher's own classes may follow a colon."""
    prompt = {} if passed_on and takes_names(model) else NO_PROMPT
    if (split := re.fullmatch("((?:hf-hub:|[A-Za-z]:(?=.[^:]*:))?+[^:]+):(.+)", model)) and hub_source(split[1]):
        model, prompt = split[1], NO_PROMPT | {"classes": [split[2]]}
    try:
        return open_network(model, PromptOptions.of(options, **prompt), None, None)
    except NeedsNames as error:
        raise UserError(f"{model} has no classes of its own. Write --on-boxes CLASS={model}:NAME,NAME.") from error
