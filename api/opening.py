"""Opens a trained model, an exported one or a teacher. Torch is not imported for the second."""

from collections.abc import Sequence

from ..inference.description import chosen_heads
from ..inference.exported import format_of, open_exported
from ..inference.network import Network
from ..inference.pictures import Source
from ..messages import UserError, needs
from ..options import IMAGENET, FilePath, Options, TeacherOptions
from ..teachers.filtering import limited
from ..teachers.sources import OUTSIDE_FLAGS, hub_source


def open_network(
    model: FilePath,
    options: Options,
    threshold: float | None,
    heads: list[str] | None,
    *,
    names: Sequence[str] | None = None,
    pool: Sequence[Source] = (),
    every_label: bool = False,
) -> Network:
    """Takes from `options` what it has about the model. A teacher may take `names`, and adapt to `pool`."""
    asked, proposals = TeacherOptions.of(options, teacher=model), getattr(options, "proposals", None)
    backbone, weights = getattr(options, "backbone", None), getattr(options, "weights", "auto")
    if (backbone or weights != "auto") and str(model) != IMAGENET:
        raise UserError(f"{model} has its own weights. --backbone and --weights go with `imagenet`.")
    if hub_source(model) or any(getattr(asked, name) for name in (*OUTSIDE_FLAGS, "teacher_head", "trust_teacher")):
        with needs(None):
            from ..tasks.models import open_model
            from ..teachers.opening import open_teacher
            from ..teachers.reporting import reporting

        options.note_unused(["proposals"] * bool(proposals), "the model is no Faster-RCNN of ours")
        teacher = open_teacher(asked, open_model, names)
        chosen_heads([teacher.name], heads)
        return teacher.network if every_label else reporting(teacher, threshold, pool)
    if asked.examples or asked.task:
        raise UserError(f"{model} has its own task and classes. --examples and --task are for siglip, dino and owl.")
    network: Network
    if format_of(model):
        if proposals or asked.device not in ("auto", "cpu"):
            raise UserError(f"{model} is exported: it runs on the CPU, with the proposals that it was exported with.")
        network = open_exported(model, threshold, heads, every_label=every_label)
    else:
        with needs(None):
            from ..engine.devices import pick_device
            from ..engine.network import TorchNetwork
            from ..tasks.models import open_model

        trained = open_model(model, proposals, backbone, weights)
        network = TorchNetwork(trained.to(pick_device(asked.device)), threshold, heads, every_label=every_label)
    return limited(network, asked.classes) if asked.classes else network


def takes_names(model: FilePath) -> bool:
    """Whether it is a teacher that has no classes until it is given names or examples."""
    if not (source := hub_source(model)):
        return False
    with needs(None):
        from ..backbone.checkpoints import find_checkpoint
        from ..teachers.hub import encoder_in

    return encoder_in(find_checkpoint(source, "The model").parent) is not None
