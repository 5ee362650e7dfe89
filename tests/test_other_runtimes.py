"""Exported ONNX files in OpenCV and in a browser, and the flags that those need."""

import json
import re
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import ROOT, coco, exif, text, untrained
from PIL import Image

import mobilenets
from mobilenets import UserError
from mobilenets.engine.model_file import model_bytes
from mobilenets.inference.runtimes import onnx_session

STORED = ROOT / "tests/stored/version-1"
WEB_RUNTIME = Path(sys.prefix, "node_modules")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


def assert_same_in_opencv(file, pictures):
    cv2 = pytest.importorskip("cv2")
    session, network = onnx_session(Path(file)), cv2.dnn.readNetFromONNX(str(file))
    names, (_, height, width, _) = [own.name for own in session.get_outputs()], session.get_inputs()[0].shape
    for picture in pictures:
        pixels = np.array(picture.convert("RGB").resize((width, height)))[None]
        network.setInput(cv2.Mat(pixels, wrap_channels=False))
        for theirs, ours in zip(network.forward(names), session.run(names, {"pixels": pixels}), strict=True):
            np.testing.assert_allclose(np.ravel([] if theirs is None else theirs), ours.ravel(), atol=1e-3)


@pytest.fixture
def photos(shapes):
    return [Image.open(shapes / "val/val0001.jpg"), Image.new("RGB", (50, 50)), Image.open(shapes / "val/val0002.jpg")]


def test_each_task_answers_alike_in_opencv(every_head, photos):
    assert_same_in_opencv(mobilenets.export(every_head[0], out="heads.onnx", nms=False)["file"], photos)
    assert_same_in_opencv(mobilenets.export(STORED / "embed.pt", out="embed.onnx")["file"], photos)


def test_squeeze_excite_answers_alike_in_opencv(photos):
    torch.manual_seed(0)
    model = untrained("attributes", "v3-small", None, 96).train()
    torch.nn.init.normal_(model.head("attributes").linear.weight, std=0.1)
    for _ in range(30):
        model(torch.from_numpy(np.stack([photo.resize((96, 96)) for photo in photos])))
    Path("model.pt").write_bytes(model_bytes(model))
    assert_same_in_opencv(mobilenets.export("model.pt")["file"], photos)


def test_nms_in_the_graph_answers_alike_in_opencv_5_also_where_nothing_is_found(onnx_detector, photos):
    pytest.importorskip("cv2", minversion="5")
    assert not mobilenets.load(onnx_detector)(np.asarray(photos[1])).detections
    assert_same_in_opencv(onnx_detector, photos)


def assert_lines_match(lines, wanted, pixels):
    """Other runtimes resize a little differently, so the surest answers are compared, and loosely."""
    rows = [line.split() for line in lines]
    assert wanted
    for one in wanted:
        box = getattr(one, "box", ())
        assert any(
            label == one.label
            and abs(float(score) - one.score) < 0.08
            and np.allclose(list(map(float, corners)), box, atol=pixels)
            for label, score, *corners in rows
        ), (one, rows)


def test_the_documented_lines_of_opencv(trained, photos, capsys):
    pytest.importorskip("cv2")
    mobilenets.export(trained.model, out="model.onnx", description="model.json", nms=False, threshold=0.2)
    lines = re.search(r"```python\n(.*?)```", (ROOT / "docs/other-runtimes.md").read_text("utf-8"), re.DOTALL)[1]
    photos[1].save("photo.jpg")
    exec(lines, {})
    photos[0].resize((300, 170)).save("photo.jpg")
    exec(lines, {})
    wanted = mobilenets.load("model.onnx")("photo.jpg").detections[:1]
    assert_lines_match(capsys.readouterr().out.splitlines(), wanted, pixels=4)


def test_a_threshold_and_a_description_go_with_the_file(cli, trained, photos):
    flags = "--out", "model.onnx", "--threshold", 0.05, "--description", "about/model.json"
    assert cli("export", trained.model, *flags)[0] == 0
    about, pixels = json.loads(Path("about/model.json").read_text()), np.array(photos[0].resize((96, 96)))[None]
    session = onnx_session(Path("model.onnx"))
    assert about == json.loads(session.get_modelmeta().custom_metadata_map["mobilenets"])
    (scores,) = session.run(["scores"], {"pixels": pixels})
    assert about["heads"]["detect"]["threshold"] == 0.05 <= scores.min() < trained.metrics["threshold"]


def test_a_file_takes_any_batch(every_head, photos):
    mobilenets.export(every_head[0], out="model.onnx", any_batch=True)
    pixels = np.stack([photo.resize((96, 96)) for photo in photos])
    (scores,) = onnx_session(Path("model.onnx")).run(["classify_scores"], {"pixels": pixels})
    found = mobilenets.load(every_head[0], heads="classify")(list(pixels))
    assert scores.max(1) == pytest.approx([one.classes[0].score for one in found], abs=1e-3)
    assert mobilenets.load("model.onnx", heads="detect")(pixels[0]).detections


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("classify.pt", {"threshold": 0.5}, "is for detectors"),
        ("classify.pt", {"description": "model.onnx"}, r"must end in \.json"),
        ("classify.pt", {"description": "taken.json"}, "taken.json exists"),
        ("classify.pt", {"any_batch": True, "out": "model.tflite"}, "is for ONNX"),
        ("frcnn300.pt", {"any_batch": True}, "one picture at a time"),
    ],
)
def test_flags_that_do_not_fit_are_refused(model, options, message):
    text("taken.json", "mine")
    with pytest.raises(UserError, match=message):
        mobilenets.export(STORED / model, **{"out": "model.onnx"} | options)
    assert not list(Path().glob("model.*")) and Path("taken.json").read_text() == "mine"


@pytest.mark.parametrize("data", ["pets", "pets/_annotations.coco.json"])
def test_a_description_never_replaces_the_labels(trained, data):
    name = mobilenets.load(trained.model).description.heads["detect"].classes[0]
    labels = coco("pets", {f"{number}.jpg": [(1, [10, 10, 40, 40])] for number in range(12)}, {1: name})
    before = labels.read_bytes()
    with pytest.raises(UserError, match="is an input"):
        mobilenets.export(trained.model, out="model.onnx", data=data, description=labels, overwrite=True)
    assert labels.read_bytes() == before and not Path("model.onnx").exists()


@pytest.fixture
def open_page():
    """Opens docs/browser.html beside the files of the scratch folder, once they are there."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (shutil.which("chromium") and WEB_RUNTIME.is_dir()):
        pytest.skip("needs Chromium and onnxruntime-web, which .ci/run installs")
    shutil.copy(ROOT / "docs/browser.html", "index.html")
    Path("node_modules").symlink_to(WEB_RUNTIME)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=Path.cwd()))
    threading.Thread(target=server.serve_forever).start()
    try:
        with playwright.sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET + FAKE_CAMERA).new_page()
            yield lambda: page.goto(f"http://127.0.0.1:{server.server_port}") and page
    finally:
        server.shutdown()
        server.server_close()


def answers_on(page, photo):
    page.wait_for_selector("#photo:enabled")
    page.set_input_files("#photo", photo)
    page.wait_for_selector("#status:has-text('found in')")
    return page.locator("#answers li").all_inner_texts()


def test_a_browser_finds_the_boxes_in_a_turned_photo_and_watches_a_camera(trained, photos, open_page):
    mobilenets.export(trained.model, out="model.onnx", description="model.json", threshold=0.2)
    photos[0].resize((600, 340)).rotate(90, expand=True).save("photo.jpg", exif=exif(6))
    page, wanted = open_page(), mobilenets.load("model.onnx")("photo.jpg").detections[:1]
    assert_lines_match(answers_on(page, "photo.jpg"), wanted, pixels=8)
    page.click("#camera")
    page.wait_for_selector("#view[width='640']")
    page.set_input_files("#photo", shutil.copy("photo.jpg", "again.jpg"))
    page.wait_for_selector("#view[width='600']")


def test_a_browser_classifies_and_shows_names_as_text(classifier, kinds, open_page):
    content = torch.load(classifier.model)
    settings = content["heads"]["classify"]["settings"]
    settings["classes"] = [f"<b>{name}</b>" for name in settings["classes"]]
    torch.save(content, "model.pt")
    assert open_page().wait_for_selector("#status:has-text('--description model.json')")
    mobilenets.export("model.pt", description="model.json")
    photo = min(kinds.glob("val/*/*"))
    assert_lines_match(answers_on(open_page(), photo), mobilenets.load("model.onnx")(photo).classes[:1], 0)
