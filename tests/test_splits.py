import itertools
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from builders import entries, names, picture, read, read_boxes, remarks, text, yolo
from hypothesis import given
from hypothesis import strategies as st
from odd_sets import backdrop, put
from PIL import Image, ImageEnhance
from scipy.sparse import csc_array

from mobilenets.datasets import holding_out


def divided(paths):
    """Masks of those in train and in val, when the current folder is split."""
    splits = read("unlabelled", ".").splits
    return (np.isin([str(path.absolute()) for path in paths], splits[split].files) for split in ("train", "val"))


def test_adding_and_renaming_pictures_moves_none_across():
    yolo("set", {"all": 60})
    before = read_boxes("set")
    assert 6 <= len(before.splits["val"]) <= 20 and "held out as val" in remarks(before)
    yolo("set", {"all": 120})
    shutil.move("set", "moved")
    after = read_boxes("moved")
    for split in ("train", "val"):
        assert set(names(before, split)) < set(names(after, split))


def test_the_rule_itself_never_changes():
    _, validation = divided([picture(f"{number}.png") for number in range(30)])
    assert validation.nonzero()[0].tolist() == [0, 1, 5, 9, 12, 14, 23, 24]


def test_duplicates_and_near_duplicates_never_straddle_the_split():
    paths = []
    for number in range(60):
        original = picture(f"{number}.png", (200, 160))
        image = Image.open(original)
        image.resize((120, 96)).save(f"{number}-small.jpg", quality=60)
        ImageEnhance.Brightness(image).enhance(0.85).save(f"{number}-dark.jpg")
        image.crop((2, 2, 200, 160)).save(f"{number}-cropped.jpg")
        shutil.copy(original, f"{number}-copy.png")
        paths += [original, *Path().glob(f"{number}-*")]
    train, validation = (mask.reshape(60, 5) for mask in divided(paths))
    assert not (train.any(1) & validation.any(1)).any()
    assert validation.all(1).sum() >= 3


def test_a_fixed_cameras_pictures_are_not_duplicates():
    scene, paths = Image.open(picture("scene.png", (320, 240))), []
    for number in range(60):
        frame, (row, column) = scene.copy(), divmod(number, 10)
        frame.paste("white", (30 * column, 40 * row, 30 * column + 14, 40 * row + 14))
        frame.save(path := Path(f"{number}.png"))
        paths.append(path)
    train, validation = divided(paths)
    assert validation.sum() >= 5 and train.sum() >= 33 and (train | validation).sum() >= 55


def test_a_folder_called_test_is_a_split_only_beside_one_called_train():
    yolo(".", {"test": 20})
    assert list(read_boxes("test").splits) == ["train", "val"]
    yolo(".", {"train": 1})
    assert list(read_boxes("test").splits) == ["test"]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_tiny_set_still_has_both_sides(count):
    dataset = read_boxes(yolo("set", {"all": count}))
    assert dataset.splits["val"] and len(dataset.splits["train"]) + len(dataset.splits["val"]) == count


def test_a_copy_of_a_held_out_picture_is_not_trained_on():
    yolo("set", {"train": 3, "valid": 1, "test": 1})
    shutil.copy("set/valid/images/0.jpg", "set/train/images/1.jpg")
    shutil.copy("set/test/images/0.jpg", "set/train/images/2.jpg")
    dataset = read_boxes("set")
    assert names(dataset, "train") == ["0.jpg"] and "also in val" in remarks(dataset)


def test_a_val_split_that_is_the_training_split_is_replaced():
    yolo("set", {"train": 20})
    text("set/data.yaml", "train: train/images\nval: train/images\nnames: [cat]")
    dataset = read_boxes("set")
    assert dataset.held_out and not set(names(dataset, "train")) & set(names(dataset, "val"))


def test_a_test_split_does_not_stand_in_for_val():
    dataset = read_boxes(yolo("set", {"train": 20, "test": 3}))
    assert len(dataset.splits["test"]) == 3
    assert {entry.path.parts[-3] for entry in entries(dataset, "val")} == {"train"}


@pytest.mark.parametrize("naming", ["{class_}/IMG_{count}", "{class_}/{hash}", "{class_}/take {clip}/{frame}"])
def test_clips_stay_together_however_their_frames_are_named(naming):
    clips = {}
    for clip, frame in itertools.product(range(20), range(6)):
        name = naming.format(
            class_="ab"[clip % 2], count=len(clips), hash=zlib.crc32(bytes([clip, frame])), clip=clip, frame=frame
        )
        put(
            path := Path(f"set/{name}.jpg").absolute(),
            backdrop(clip, (190, 120)).crop((4 * frame, 0, 160 + 4 * frame, 120)),
        )
        clips[str(path)] = clip
    dataset = read("classes", "set")
    train, val = ({clips[file] for file in dataset.splits[split].files} for split in ("train", "val"))
    assert not train & val and len(train | val) == 20 and dataset.class_counts("val").all()


def test_a_single_clip_is_cut_in_time_with_a_gap():
    wide = backdrop(0, (600, 120))
    for frame in range(100):
        put(Path(f"set/{frame}.jpg"), wide.crop((4 * frame, 0, 160 + 4 * frame, 120)))
    dataset = read("unlabelled", "set")
    train, val = ([int(name[:-4]) for name in names(dataset, split)] for split in ("train", "val"))
    assert max(train) + 5 < min(val) and len(val) >= 15 and len(train) == 75
    assert f"{len(val)} of 100 pictures ({len(val)}%)" in dataset.held_out and "flatters" in dataset.caveat


def test_a_rare_class_is_on_both_sides():
    for number in range(156):
        picture(f"set/{'good' if number < 150 else 'faulty'}/{number}.png", (16, 16))
    faulty, good = read("classes", "set").class_counts("val")
    assert 1 <= faulty <= 2 and 15 <= good <= 52


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 12), st.floats(0, 0.99)), min_size=1, max_size=25))
def test_whole_groups_or_their_ends_put_every_class_on_both_sides(clips):
    labels, sizes, lots = map(np.array, zip(*clips, strict=True))
    groups, labels = (sizes.cumsum() - sizes).repeat(sizes), labels.repeat(sizes)
    shown = csc_array(np.column_stack([labels[:, None] == range(4), labels >= 0]).astype(np.int32))
    held = holding_out._whole_groups(groups, shown, lots.repeat(sizes))
    assert (held == held[groups]).all()
    _, gap, _ = holding_out._ends_of_clips(groups, shown, held, np.zeros_like(held))
    for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
        assert (~held & ~gap)[labels == label].any() and (held[labels == label].any() or count == 1)
