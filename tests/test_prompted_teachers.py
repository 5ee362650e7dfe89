"""Teachers that are told their classes by names or examples, as models of their own."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import TINY, picture, text, tiny_detr
from PIL import Image
from tiny_teachers import tiny_teacher

import mobilenets
from mobilenets import UserError
from mobilenets.backbone.checkpoints import DownloadError
from mobilenets.inference.overlaps import overlaps
from mobilenets.teachers import encoder, store
from mobilenets.teachers.sources import hub_source
from mobilenets.teachers.wording import prompts, wordings_in

pytest.importorskip("transformers")
pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(encoder, "training_dtype", lambda *_: torch.float32)


@pytest.fixture
def encoded(monkeypatch):
    """The number of pictures in each batch that reaches a teacher's network."""
    sizes, original = [], encoder.Encoder._encoded
    monkeypatch.setattr(
        encoder.Encoder, "_encoded", lambda own, batch: sizes.append(len(batch)) or original(own, batch)
    )
    return sizes


@pytest.mark.parametrize("family", ["siglip", "siglip2", "clip"])
def test_class_scores_are_those_of_transformers(family, in_float32):
    model, processor, tokenizer = tiny_teacher("hub", family)
    texts = ["a photo of a red fox.", "a photo of a jar, or a cup."]
    tokens = tokenizer(texts, padding="max_length", max_length=48, return_tensors="pt").input_ids
    pixels = processor(Image.open(picture("a.png", (90, 50))), return_tensors="pt")
    wanted = model(input_ids=tokens, **pixels).logits_per_image.softmax(1)[0].tolist()
    found = mobilenets.load("hub", classes="Red_fox,glass=a jar, or a cup")("a.png").classes
    assert {one.label: one.score for one in found} == pytest.approx(
        {"Red_fox": wanted[0], "glass": wanted[1]}, abs=5e-3
    )
    assert abs(wanted[0] - 0.5) > 0.02


@pytest.mark.parametrize("family", ["owl", "owlv2", "grounding-dino"])
def test_boxes_are_those_of_transformers(family, in_float32):
    model, processor, tokenizer = tiny_teacher("hub", family)
    texts = ["cat. red ball."] if family == "grounding-dino" else ["a photo of a cat", "a photo of a red ball"]
    pixels = processor(Image.open(picture("a.png", (90, 60))), return_tensors="pt")
    with torch.no_grad():
        outputs = model(**tokenizer(texts, padding=True, return_tensors="pt"), **pixels)
    theirs = processor.post_process_object_detection(outputs, threshold=-1, target_sizes=[(60, 90)])[0]
    corners, scores = theirs["boxes"].numpy().clip(0, [90, 60, 90, 60]), outputs.logits[0].sigmoid()
    if family == "grounding-dino":  # a token is a letter here
        scores = torch.stack([scores[:, 1:4].amax(1), scores[:, 5:12].amax(1)], 1)
    found = mobilenets.load("hub", classes=["cat", "red ball"], threshold=0.01)("a.png").detections
    assert found and found[0].score == pytest.approx(
        scores[(corners[:, 2:] > corners[:, :2]).all(1)].max().item(), abs=5e-3
    )
    for one in found:
        fit = overlaps(np.array(one.box), corners)
        assert np.abs(scores[fit > 0.95, int(one.label != "cat")].numpy() - one.score).min() < 5e-3


@pytest.mark.parametrize(("family", "shapes"), [("owl", [(48, 48)] * 2), ("detr", [(48, 72), (96, 32)])])
def test_a_detector_looks_at_the_size_that_is_asked_for(family, shapes):
    tiny_detr("hub", ["a", "b"]) if family == "detr" else tiny_teacher("hub", family)
    files, seen = [picture("a.png", (90, 60)), picture("b.png", (30, 90))], []
    mobilenets.load("hub", classes="a,b")(files)  # kept features of another size must not answer
    model = mobilenets.load("hub", classes="a,b", teacher_size=48, threshold=0.01)

    def note(module, inputs):
        if getattr(module, "in_channels", 0) == 3:
            seen.append(inputs[0].shape[2:])

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        assert all(found.detections for found in model(files))
    assert seen == shapes


def test_dino_gives_its_own_features_and_reads_no_names(in_float32):
    model, processor, _ = tiny_teacher("dino", "dino")
    wanted = model(**processor(Image.open(picture("a.png")), return_tensors="pt")).pooler_output[0].detach()
    np.testing.assert_allclose(mobilenets.load("dino")("a.png").embedding, wanted / wanted.norm(), atol=1e-3)
    with pytest.raises(UserError, match=r"reads no names.*--examples"):
        mobilenets.load("dino", classes="a,b")


@pytest.mark.parametrize("family", ["siglip", "owl"])
def test_a_new_wording_and_a_moved_file_need_no_second_pass_and_a_changed_file_does(family, encoded):
    tiny_teacher(family, family)
    files = [picture(f"photos/{number}.png") for number in range(3)]
    first = [one.as_dict() for one in mobilenets.predict(family, files, classes="a,b")]
    assert sum(encoded) == 3 and [one.as_dict() for one in mobilenets.predict(family, files, classes="a,b")] == first
    shutil.move("photos", "moved")
    assert len(list(mobilenets.predict(family, "moved", classes="c,d=an e"))) == 3 == sum(encoded)
    shutil.copy(picture("other.png"), "moved/0.png")
    assert len(list(mobilenets.predict(family, "moved", classes="a,b"))) == 3 and sum(encoded) == 4
    tiny_teacher(family, family)
    assert len(list(mobilenets.predict(family, "moved", classes="a,b"))) == 3 and sum(encoded) == 7


def test_grounding_dino_looks_again_for_a_new_wording(encoded):
    tiny_teacher("hub", "grounding-dino")
    for classes in ("a,b", "a,b", "a,c"):
        mobilenets.load("hub", classes=classes)(picture("a.png"))
    assert sum(encoded) == 2


def test_the_store_mends_damage_keeps_its_limit_and_holds_nothing_of_arrays(own_cache, monkeypatch):
    tiny_teacher("dino", "dino")
    model = mobilenets.load("dino")
    model(np.zeros((40, 40, 3), np.uint8))
    assert not list(own_cache.rglob("*.npz"))
    wanted = model(picture("a.png")).embedding
    (entry,) = own_cache.rglob("*.npz")
    content = entry.read_bytes()
    for damaged in (b"", content[:100], content[:200] + b"??" + content[202:]):
        entry.write_bytes(damaged)
        assert model("a.png").embedding == wanted
    monkeypatch.setattr(store, "MOST_BYTES", len(content))
    mobilenets.load("dino")([picture(f"{number}.png") for number in range(20)])
    assert not entry.exists() and 0 < len(list(own_cache.rglob("*.npz"))) < 20


def test_a_cache_that_cannot_be_written_is_named_once(own_cache, capsys):
    tiny_teacher("dino", "dino")
    text(own_cache / "mobilenets", "in the way")
    assert all(one.embedding for one in mobilenets.load("dino")([picture("a.png"), picture("b.png")]))
    assert capsys.readouterr().err.count("cannot be kept") == 1


@pytest.mark.parametrize(
    ("entries", "wanted"),
    [
        (["dog, red ball,"], {"dog": [], "red ball": []}),
        (["a,glass=a bottle, jar or cup,b"], {"a": [], "glass": ["a bottle, jar or cup"], "b": []}),
        (["a=x, b=y", "a=z"], {"a": ["x", "z"], "b": ["y"]}),
        (["names.txt"], {"tench, Tinca": [], "b": ["x,y"]}),
    ],
)
def test_names_and_wordings(entries, wanted):
    text("names.txt", "\ufefftench, Tinca\r\n\r\n b = x,y \r\n")
    assert wordings_in(entries) == wanted


def test_a_wording_gets_no_second_article_or_caption():
    texts = [prompts(*own, "a photo of {}") for own in (("an owl", []), ("x", ["smoke", "a blurred photo of a cat"]))]
    assert texts == [["a photo of an owl"], ["a photo of smoke", "a blurred photo of a cat"]]


def test_a_folder_of_owls_is_no_model_and_a_mistyped_path_is_no_hub_name():
    picture("owl/1.jpg")
    assert hub_source("owl") == hub_source("OWL") == "hf-hub:google/owlvit-base-patch32"
    assert [hub_source(name) for name in ("owl/mine", "runs/a.pt", "maker/model")] == [None, None, "maker/model"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("siglip", {}, "no classes of its own. Add --classes"),
        ("siglip", {"classes": "cat"}, "at least two classes.*--task attributes"),
        ("siglip", {"classes": "a,b="}, "NAME=WORDING"),
        ("siglip", {"classes": "gone.txt"}, "does not exist"),
        ("siglip", {"classes": " , "}, "names no class"),
        ("siglip", {"classes": "a,b=" + "long " * 30}, "at most 48 tokens"),
        ("siglip", {"classes": "a,b", "task": "detect"}, "cannot do --task detect"),
        ("siglip", {"examples": "gone"}, "--examples gone does not exist"),
        ("siglip", {"examples": "plain"}, "holds pictures without labels"),
        ("owl", {"examples": "sorted"}, "For this teacher, give boxes"),
        ("imagenet", {"examples": "sorted"}, "are for siglip, dino and owl"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(model, options, message):
    if model != "imagenet":
        tiny_teacher(model, model)
    for name in ("plain/1", "sorted/a/1", "sorted/b/1"):
        picture(f"{name}.jpg")
    with pytest.raises(UserError, match=message):
        mobilenets.load(model, **options)


def test_a_folder_that_cannot_teach_says_why():
    import transformers

    transformers.BertModel(transformers.BertConfig(hidden_size=12, num_hidden_layers=0, vocab_size=9)).save_pretrained(
        "bert"
    )
    with pytest.raises(UserError, match=r"BertModel, which cannot teach.*siglip"):
        mobilenets.load("bert")
    tiny_teacher("hub", "siglip")
    for file in Path("hub").glob("tokenizer*"):
        file.unlink()
    with pytest.raises(UserError, match=r"tokenizer|cannot load"):
        mobilenets.load("hub", classes="a,b")
    tiny_teacher("hub", "siglip")
    shutil.copy("bert/model.safetensors", "hub")
    with pytest.raises(UserError, match="do not fit"):
        mobilenets.load("hub", classes="a,b")


def test_examples_teach_where_names_say_nothing_and_are_never_scored(tints, capsys):
    tiny_teacher("siglip", "siglip")
    assert mobilenets.evaluate("siglip", data=tints)["top1"] < 0.7
    assert "the data's own class names" in capsys.readouterr().err
    for file in tints.glob("val/*/[01].png"):
        shutil.copy(file, picture(f"few/{file.parent.name}/{file.name}"))
    scores = mobilenets.evaluate("siglip", data=tints, examples="few")
    assert scores["top1"] == 1 and scores["pictures"] == 24 - 6
    assert mobilenets.evaluate("siglip", data=tints, examples=tints)["pictures"] == 24
    answers = mobilenets.load("siglip", examples="few", task="attributes")(tints / "train/red/5.png").attributes
    assert [name for name, score in answers.items() if score > 0.5] == ["red"]


def test_a_teacher_is_scored_on_a_whole_folder_or_on_the_val_that_a_student_gets(tints):
    tiny_teacher("siglip", "siglip")
    assert mobilenets.evaluate("siglip", data=tints / "train")["pictures"] == 96
    shutil.copytree(tints, "set")
    Path("set/val").rename("set/test")
    teacher, student = mobilenets.evaluate("siglip", data="set"), mobilenets.classify(data="set", epochs=1, **TINY)
    counts = [[own["pictures"] for own in scores["per_class"].values()] for scores in (teacher, student.metrics)]
    assert counts[0] == counts[1]


def test_boxes_are_examples_for_both_kinds_of_teacher(blocks):
    tiny_teacher("owl", "owl")
    tiny_teacher("dino", "dino")
    named, shown = (mobilenets.evaluate("owl", data=blocks, **own)["AP50"] for own in ({}, {"examples": blocks}))
    assert shown > 3 * named  # a random model's boxes fit few objects
    assert mobilenets.load("dino", examples=blocks)(Image.new("RGB", (30, 30), (230, 40, 40))).classes[0].label == "red"


def test_any_teacher_predicts_is_scored_and_looks_at_boxes(block_finder, blocks, tints, cli):
    tiny_teacher("siglip", "siglip")
    tiny_detr("detr", ["N/A", "red", "blue"])
    photo = blocks / "val/0.png"
    assert {one.label for one in mobilenets.load("detr")(photo).detections} == {"blue"}
    assert not mobilenets.load("detr", classes="red")(photo).detections
    assert mobilenets.evaluate("detr", data=blocks)["pictures"] == 48
    for options in ({"on_boxes": "*=siglip:x,y=a z"}, {"on_boxes": {"*": "siglip"}, "classes": "x,y"}):
        for model in ("detr", block_finder.model):
            inside = mobilenets.load(model, **options)(photo).detections[0].inside
            assert {one.label for one in inside.classes} == {"x", "y"}
    assert mobilenets.load(block_finder.model, on_boxes="*=detr")(photo).detections[0].inside.detections
    assert "CLASS=siglip:NAME,NAME" in cli("predict", "detr", photo, "--on-boxes", "red=siglip")[2]

    module = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()).eval()
    torch.onnx.export(module, (torch.zeros(1, 3, 16, 16),), "hue.onnx", external_data=False, verbose=False)
    flags = {
        "teacher_output": "class-logits",
        "teacher_norm": "0..1",
        "teacher_names": text("n.txt", "red\ngreen\nblue"),
    }
    assert mobilenets.evaluate("hue.onnx", data=tints, **flags)["top1"] == 1
    found = mobilenets.load(block_finder.model, on_boxes="*=hue.onnx", **flags)(photo).detections
    assert found and all(one.inside.classes[0].label == one.label for one in found)
    assert "add --teacher-output" in cli("predict", "hue.onnx", photo)[2]


def test_the_real_teachers_know_flowers_and_raccoons(shared):
    try:
        names, finder = mobilenets.load("siglip", classes="daisy,tulip"), mobilenets.load("owl", classes="raccoon,bus")
    except DownloadError:
        pytest.skip("needs the Hugging Face hub")
    for folder, name in (("daisy", "daisy"), ("tulips", "tulip")):
        assert names(min(shared.glob(f"classify/flowers-mini/train/{folder}/*"))).classes[0].label == name
    assert {one.label for one in finder(shared / "detect/raccoon-csv/images/raccoon-1.jpg").detections} == {"raccoon"}
