"""Random models of each family of teacher, saved as the hub lays them out."""

import string

import torch

LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = LAYERS | {"image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}
END = 102  # Grounding DINO knows BERT's ids of the start, the end and the full stop by heart


def tokenizer():
    import tokenizers
    import transformers

    known = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", END: "[SEP]", 1012: "."}
    known |= dict(enumerate(string.ascii_lowercase, 200)) | dict(
        enumerate(("##" + c for c in string.ascii_lowercase), 300)
    )
    vocabulary = {known.get(number, f"[{number}]"): number for number in range(1030)}
    pieces = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = tokenizers.processors.BertProcessing(("[SEP]", END), ("[CLS]", 101))
    special = {"pad_token": "[PAD]", "unk_token": "[UNK]"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **special, padding_side="right")


def tiny_teacher(folder, family):
    """Returns the model, its picture processor and its tokenizer."""
    import transformers as t

    text = LAYERS | {"vocab_size": 1030, "max_position_embeddings": 48, "eos_token_id": END, "bos_token_id": 101}
    towers = {"text_config": text | {"pad_token_id": 0}, "vision_config": VISION}
    cropping = {"size": {"shortest_edge": 32}, "crop_size": SQUARE}
    torch.manual_seed(0)
    if family == "siglip":
        parts = t.SiglipModel(t.SiglipConfig(**towers)), t.SiglipImageProcessorPil(size=SQUARE)
    elif family == "siglip2":
        settings = t.Siglip2Config(**towers | {"vision_config": LAYERS | {"patch_size": 8, "num_patches": 16}})
        parts = t.Siglip2Model(settings), t.Siglip2ImageProcessorPil(patch_size=8, max_num_patches=16)
    elif family == "clip":
        parts = t.CLIPModel(t.CLIPConfig(**towers, projection_dim=16)), t.CLIPImageProcessorPil(**cropping)
    elif family == "dino":
        parts = t.Dinov2Model(t.Dinov2Config(**VISION)), t.BitImageProcessorPil(**cropping)
    elif family == "owl":
        settings = t.OwlViTConfig(**towers, projection_dim=32)
        parts = t.OwlViTForObjectDetection(settings), t.OwlViTImageProcessorPil(size=SQUARE)
    elif family == "owlv2":
        settings = t.Owlv2Config(**towers, projection_dim=32)
        parts = t.Owlv2ForObjectDetection(settings), t.Owlv2ImageProcessorPil(size=SQUARE)
    else:
        parts = _grounding_dino(t), t.GroundingDinoImageProcessorPil(size={"shortest_edge": 64, "longest_edge": 96})
    for name, parameter in parts[0].named_parameters():
        if name.startswith(("box_head", "class_head")):  # their own start is far too wide
            parameter.data.normal_(std=0.05)
        if name == "logit_scale":
            parameter.data.fill_(4)
        if name.endswith("token_embedding.weight"):  # so that texts differ
            parameter.data.normal_()
    parts = parts[0].eval(), parts[1], tokenizer()
    for part in parts:
        part.save_pretrained(folder)
    return *parts[:2], t.AutoTokenizer.from_pretrained(folder)


def _grounding_dino(t):
    backbone = t.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    text = t.BertConfig(**LAYERS, vocab_size=1030)
    settings = t.GroundingDinoConfig(backbone_config=backbone, text_config=text, num_queries=12, **sizes)
    return t.GroundingDinoForObjectDetection(settings)
