"""`--budget-ms`: the configuration that fits a latency and should score best."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from ..backbone.checkpoints import DownloadError, find_checkpoint
from ..backbone.pretrained import published_weights
from ..inference.exported import ExportedNetwork
from ..messages import UserError, say
from ..options import MultitaskOptions, TrainOptions
from ..sizes import Size
from ..tasks.models import HeadSpec
from .candidates import Candidate, candidates
from .timings import read_timings, timing_of

# Timings vary from run to run, and a trained detector's NMS has work to do.
USABLE_SHARE = 0.85
# A smaller candidate is never faster by more than this times its saving in mult-adds.
BEST_SCALING = 1.1


def within_budget(options: TrainOptions, heads: list[HeadSpec], own_resolution: int) -> TrainOptions:
    if options.init or (str(options.weights) not in ("auto", "none") and not options.backbone):
        raise UserError("--budget-ms chooses the backbone. Leave out --init, and with --weights name their --backbone.")
    assert options.budget_ms
    usable = USABLE_SHARE * options.budget_ms
    listed = candidates(options, own_resolution, options.budget_int8)
    file = options.timings
    latency = (
        _from_file(Path(file), heads, options.budget_int8) if file else _from_this_machine(heads, usable, listed[-1])
    )
    tried: dict[Candidate, float] = {}
    for candidate in listed:
        if (milliseconds := latency(candidate)) is None:
            continue
        tried[candidate] = milliseconds
        if milliseconds <= usable and _has_weights(candidate, options, heads):
            say(f"For a budget of {options.budget_ms:g} ms: {candidate}, which takes {milliseconds:.2f} ms as ONNX.")
            if candidate.int8:
                say("To meet the budget, export it with --int8.")
            return options.changed(
                backbone=candidate.backbone, width=candidate.width, resolution=candidate.size.as_option
            )
    if not tried:
        raise UserError(f"--timings {options.timings} has none of the configurations that the other flags allow.")
    fastest = min(tried, key=tried.__getitem__)
    raise UserError(
        f"Nothing with weights to start from fits {USABLE_SHARE:.0%} of --budget-ms {options.budget_ms:g}. "
        f"The fastest that was timed is {fastest}, at {tried[fastest]:.2f} ms."
    )


def _from_file(path: Path, heads: list[HeadSpec], int8: bool) -> Callable[[Candidate], float | None]:
    tasks = sorted(head.task.name for head in heads)
    rows = [row for row in read_timings(path) if sorted(row.tasks) == tasks]
    if not rows:
        raise UserError(f"--timings {path} has no model for {', '.join(tasks)}. Make them with profile --sweep --task.")
    if int8 and not any(row.int8 for row in rows):
        raise UserError(f"--timings {path} has no INT8 model. Make them with profile --sweep --int8.")
    return {Candidate(own.backbone, own.width, Size.of(own.resolution), own.int8): own.latency_ms for own in rows}.get


def _from_this_machine(heads: list[HeadSpec], usable: float, last: Candidate) -> Callable[[Candidate], float | None]:
    """Exporting takes seconds, so a candidate is passed over where a larger one of its generation shows it too slow."""
    say("Timing candidates on this machine.")
    rates: dict[tuple[str, bool], list[tuple[int, float]]] = defaultdict(list)

    def latency(candidate: Candidate) -> float | None:
        known = rates[candidate.backbone, candidate.int8]
        if known and candidate != last:
            cost = candidate.model(heads).cost().mult_adds.total()
            if any(taken * min(1, cost / own) / BEST_SCALING > usable for own, taken in known):
                return None
        timing = timing_of(ExportedNetwork(candidate.exported(heads), "onnx"))
        known.append((timing.mult_adds, timing.latency_ms))
        return timing.latency_ms

    return latency


def _has_weights(candidate: Candidate, options: TrainOptions, heads: list[HeadSpec]) -> bool:
    if options.weights != "auto" or options.is_demo:
        return True
    own = options.changed(backbone=candidate.backbone, width=candidate.width)
    if not isinstance(options, MultitaskOptions) and heads[0].task.trainer.pretrained(own):
        return True
    try:
        find_checkpoint(published_weights(candidate.backbone, candidate.width))
    except DownloadError:
        say(f"The weights of {candidate} cannot be downloaded, so it is passed over.")
        return False
    return True
