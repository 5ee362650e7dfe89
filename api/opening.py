"""Opens a trained or an exported model. Torch is imported only for the first."""

from ..inference.exported import format_of, open_exported
from ..inference.network import Network
from ..messages import UserError, needs
from ..options import IMAGENET, FilePath, Options


def open_network(model: FilePath, options: Options, threshold: float | None, heads: list[str] | None) -> Network:
    """Takes from `options` the device, the proposals and imagenet's weights, where it has them."""
    device, proposals = getattr(options, "device", "auto"), getattr(options, "proposals", None)
    backbone, weights = getattr(options, "backbone", None), getattr(options, "weights", "auto")
    if (backbone or weights != "auto") and str(model) != IMAGENET:
        raise UserError(f"{model} has its own weights. --backbone and --weights go with `imagenet`.")
    if format_of(model):
        if proposals or device not in ("auto", "cpu"):
            raise UserError(f"{model} is exported: it runs on the CPU, with the proposals that it was exported with.")
        return open_exported(model, threshold, heads)
    with needs(None):
        from ..engine.devices import pick_device
        from ..engine.network import TorchNetwork
        from ..tasks.models import open_model

    return TorchNetwork(open_model(model, proposals, backbone, weights).to(pick_device(device)), threshold, heads)
