"""MobileNet V1, later generations through timm, pretrained weights and cost counting."""
