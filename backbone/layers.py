"""The building blocks of V1 and of the heads."""

from collections import OrderedDict

import torch.nn.functional as F
from torch import Tensor, nn


class SamePaddedConv(nn.Conv2d):
    """A 3x3 convolution of stride 2 that pads as TensorFlow does: an even side gets no padding at its start."""

    def forward(self, features: Tensor) -> Tensor:
        height, width = features.shape[-2:]
        return super().forward(F.pad(features, (width % 2, 1, height % 2, 1)))


class BatchNorm(nn.BatchNorm2d):
    """Uses its running statistics where a batch has a single value a channel, as one picture's 1x1 map has."""

    def forward(self, features: Tensor) -> Tensor:
        if features.numel() > self.num_features:
            return super().forward(features)
        return F.batch_norm(features, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


def conv_unit(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    stride: int = 1,
    *,
    groups: int = 1,
    activate: bool = True,
    same_padding: bool = False,
    epsilon: float = 1e-5,
) -> nn.Sequential:
    """Convolution, batch norm and ReLU6."""
    kind, padding = (SamePaddedConv, 0) if same_padding and stride == 2 else (nn.Conv2d, kernel // 2)
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv=kind(inputs, outputs, kernel, stride, padding, groups=groups, bias=False),
        norm=BatchNorm(outputs, eps=epsilon),
    )
    if activate:
        layers["activation"] = nn.ReLU6(inplace=True)
    return nn.Sequential(layers)


def is_depthwise(module: nn.Module) -> bool:
    return isinstance(module, nn.Conv2d) and 1 < module.groups == module.in_channels == module.out_channels
