"""MobileNet V1 (the paper's Table 1) and its shallow and full-convolution variants (Tables 4 and 5)."""

from functools import partial

from torch import nn

from .contract import Backbone, BackboneSpec
from .layers import conv_unit

VARIANTS = ("v1", "v1-shallow", "v1-full")
STEM_CHANNELS = 32
# Output channels and stride of blocks 1 to 13. The paper prints stride 2 for the last, against its own sizes.
BLOCKS = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1))
NOT_IN_SHALLOW = range(7, 12)


def scaled(channels: int, width: float, least: int = 8) -> int:
    return max(least, int(channels * width))


def build_v1(spec: BackboneSpec) -> Backbone:
    unit = partial(conv_unit, same_padding=spec.same_padding, epsilon=spec.norm_epsilon)
    inputs, total_stride = scaled(STEM_CHANNELS, spec.width), 2
    stages = {total_stride: nn.Sequential()}
    stages[total_stride].add_module("stem", unit(3, inputs, 3, 2))
    channels = {}
    for number, (full_width, stride) in enumerate(BLOCKS, start=1):
        if spec.name == "v1-shallow" and number in NOT_IN_SHALLOW:
            continue
        outputs = scaled(full_width, spec.width)
        block = nn.Sequential()
        if spec.name == "v1-full":
            block.add_module("full", unit(inputs, outputs, 3, stride))
        else:
            block.add_module("depthwise", unit(inputs, inputs, 3, stride, groups=inputs))
            block.add_module("pointwise", unit(inputs, outputs))
        total_stride *= stride
        stages.setdefault(total_stride, nn.Sequential()).add_module(f"block{number}", block)
        channels[total_stride] = inputs = outputs
    return Backbone(spec, list(stages.values()), channels)
