"""Writes small pictures and data sets for the tests."""

import json
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
RUN = [sys.executable, str(ROOT / "run.py")]
TINY = {"weights": "none", "backbone": "v1-shallow", "width": 0.125, "resolution": 64, "device": "cpu"}
# The least that learns the demo sets.
SMALL = TINY | {"width": 0.25, "resolution": 48, "batch_size": 16}


def flags(**options):
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", str(value))]


def picture(path, size=(100, 80), **save):
    """A picture that looks like no other."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode(errors="surrogateescape")))
    Image.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8)).resize(size).save(path, **save)
    return path


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def text(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return path


def coco(folder, boxes, categories=None, size=(100, 80), name="_annotations.coco.json"):
    """`boxes` maps a file name to its (category id, xywh, extra keys...) rows. Ids count from 0, as Roboflow's do."""
    images, annotations = [], []
    for image_id, (file, rows) in enumerate(boxes.items()):
        if not (Path(folder) / file).exists():
            picture(Path(folder) / file, size)
        images.append({"id": image_id, "file_name": file, "width": size[0], "height": size[1]})
        for category, box, *extra in rows:
            row = {"id": len(annotations), "image_id": image_id, "category_id": category, "bbox": box}
            annotations.append(row | {"area": abs(box[2] * box[3]), "iscrowd": 0} | (extra[0] if extra else {}))
    listed = [{"id": number, "name": label} for number, label in (categories or {1: "cat"}).items()]
    return text(Path(folder) / name, json.dumps({"images": images, "annotations": annotations, "categories": listed}))


def coloured_blocks(root):
    """A set that any sound detector learns: a red or a blue block in each half of a picture."""
    random = np.random.default_rng(0)
    for split, count in (("train", 96), ("val", 48)):
        boxes = {
            f"{n}.png": [
                (int(random.integers(1, 3)), (random.integers([left, 0, 26, 30], [left + 10, 45, 38, 50])).tolist())
                for left in (0, 48)
            ]
            for n in range(count)
        }
        coco(root / split, boxes, {1: "red", 2: "blue"}, (96, 96))
        for name, own in boxes.items():
            pixels = random.integers(20, 90, (96, 96, 3), np.uint8)
            for label, (left, top, width, height) in own:
                pixels[top : top + height, left : left + width] = (230, 40, 40) if label == 1 else (60, 90, 240)
            Image.fromarray(pixels).save(root / split / name)
    return root


def voc(path, objects, size=(100, 80), filename="stale.jpg"):
    """`objects` are (name, corners) or (name, corners, difficult)."""
    parts = [f"<filename>{filename}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"]
    for name, corners, *difficult in objects:
        sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
        box = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
        parts.append(
            f"<object><name>{name}</name><difficult>{len(difficult)}</difficult><bndbox>{box}</bndbox></object>"
        )
    return text(path, f"<annotation>{''.join(parts)}</annotation>")


def yolo(root, counts, row="0 0.5 0.5 0.2 0.25", settings="names: [cat, dog]"):
    for split, count in counts.items():
        for number in range(count):
            picture(Path(root, split, "images", f"{number}.jpg"))
            text(Path(root, split, "labels", f"{number}.txt"), row)
    text(Path(root, "data.yaml"), settings)
    return Path(root)


def read(kind, data, hold_out=True, **options):
    from mobilenets.datasets import reading, splits
    from mobilenets.options import DataOptions

    whole = reading.read_labels(data, getattr(reading, kind.upper()), DataOptions(**options))
    return splits.with_validation(whole) if hold_out else whole


def read_boxes(data, unlabelled="auto", **options):
    return read("boxes", data, unlabelled=unlabelled, **options)


def names(dataset, split):
    return [Path(file).name for file in dataset.splits[split].files] if split in dataset.splits else []


def entries(dataset, *splits):
    """Each picture's boxes, with its `path` added."""
    parts = [dataset.splits[split] for split in splits] or [*dataset.splits.values(), *dataset.unused.values()]
    fields = [
        {name: getattr(own, name) for name in (*own.__slots__, "counted")} for part in parts for own in part.labels
    ]
    files = [Path(file) for part in parts for file in part.files]
    return [SimpleNamespace(path=file, **own) for file, own in zip(files, fields, strict=True)]


def everything(dataset):
    return sorted(entries(dataset), key=lambda entry: entry.path)


def remarks(dataset):
    return "\n".join(dataset.remarks())


def labels_of(dataset):
    """A labelled set's labels by file name."""
    rows = (zip(part.files, part.labels.tolist(), strict=True) for part in dataset.splits.values())
    return {Path(file).name: label for part in rows for file, label in part}


class Trap:
    """Leaves a file when it is unpickled."""

    def __reduce__(self):
        return Path("sprung").touch, ()


def tiny_detr(folder, labels):
    """A transformers detector that finds only its last class."""
    import torch
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    torch.manual_seed(0)
    settings = transformers.DetrConfig(
        backbone_config=backbone, id2label=dict(enumerate(labels)), num_queries=5, **sizes
    )
    model = transformers.DetrForObjectDetection(settings)
    model.class_labels_classifier.bias.data[-2] = 20
    model.save_pretrained(folder)
    transformers.DetrImageProcessor(size={"shortest_edge": 64, "longest_edge": 96}).save_pretrained(folder)


def video(path, still):
    """Four frames of one picture, at ten a second."""
    import av

    image = Image.open(still)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=image.width, height=image.height, bit_rate=10**7)
        for _ in range(4):
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def clip(path, still=30, moving=40, colour=(230, 40, 40)):
    """Five frames a second, with sensor noise. A block stands still, and then moves."""
    import av

    Path(path).parent.mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=5, width=128, height=96, bit_rate=10**7)
        for left in [0] * still + list(range(2, 2 + 2 * moving, 2)):
            pixels = random.integers(45, 60, (96, 128, 3), np.uint8)
            pixels[30:70, left : left + 36] = colour
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return path


def untrained(task, backbone, width, resolution):
    from mobilenets.options import ProfileOptions
    from mobilenets.sizes import Size
    from mobilenets.tasks.models import HeadSpec, untrained_model

    return untrained_model([HeadSpec.of(ProfileOptions(task=task))], backbone, width, Size.of(resolution))


def leaves(value):
    """The keys and values of nested JSON, as one list."""
    if isinstance(value, dict):
        return [leaf for key in sorted(value) for leaf in (key, *leaves(value[key]))]
    return [leaf for part in value for leaf in leaves(part)] if isinstance(value, list | tuple) else [value]


def box_examples(pictures):
    """From each picture's size and corners, all of one class. There are no files."""
    from mobilenets.datasets.boxes import BoxLabels
    from mobilenets.datasets.dataset import examples_of, objects

    def labels(size, corners):
        zeros = np.zeros(len(corners), int)
        return BoxLabels(0, size, np.array(corners, float), zeros, zeros > 0, zeros > 0, zeros, ())

    return examples_of([f"{n}.jpg" for n in range(len(pictures))], objects(labels(*own) for own in pictures))
