"""Seeded property tests of the box arithmetic, in the network and in augmentation."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou, roi_align

from mobilenets.datasets.box_batches import Augmentation, paste
from mobilenets.datasets.boxes import BoxLabels
from mobilenets.datasets.repairs import UPRIGHT_FROM_STORED, transformed
from mobilenets.inference import overlaps
from mobilenets.sizes import Size
from mobilenets.tasks.detection.boxes import anchor_grid, decode, encode, iou, suppress
from mobilenets.tasks.detection.cropping import crop

box = st.tuples(*[st.integers(0, 300)] * 2, *[st.integers(2, 300)] * 2).map(
    lambda b: [*b[:2], b[0] + b[2], b[1] + b[3]]
)
boxes = st.lists(box, min_size=1, max_size=12).map(lambda rows: torch.tensor(rows, dtype=torch.float64))


@given(boxes, boxes)
def test_iou_equals_torchvisions(first, second):
    torch.testing.assert_close(iou(first[:, None], second), box_iou(first, second))


@given(boxes, box)
def test_decoding_undoes_encoding(wanted, anchor):
    anchor = torch.tensor(anchor, dtype=torch.float64)
    torch.testing.assert_close(decode(encode(wanted, anchor), anchor), wanted)


def test_offsets_have_the_papers_scales():
    offsets = encode(torch.tensor([0.0, 0, 20, 10]), torch.tensor([0.0, 0, 10, 10]))
    assert offsets.tolist() == pytest.approx([5, 0, 5 * np.log(2), 0])


@given(st.integers(1, 9), st.integers(1, 9))
def test_anchors_sit_on_their_cells_row_by_row(rows, columns):
    anchors = anchor_grid(torch.zeros(1, 1, rows, columns), Size(90, 50), torch.tensor([[90 / columns, 50 / rows]]))
    cells = [[x / columns, y / rows, (x + 1) / columns, (y + 1) / rows] for y in range(rows) for x in range(columns)]
    torch.testing.assert_close(anchors, torch.tensor([90, 50] * 2) * torch.tensor(cells), atol=1e-4, rtol=0)


@given(boxes, st.integers(0, 99))
def test_nms_leaves_sorted_boxes_that_overlap_only_across_classes(candidates, seed):
    scores = torch.rand(len(candidates), 2, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    kept, best, labels = suppress(candidates[:, None], scores, least_score=0, overlap=0.5, candidates=99, most=None)
    clashes = (box_iou(kept, kept) > 0.5) & (labels[:, None] == labels)
    assert clashes.sum() == len(kept) and set(labels.tolist()) == {0, 1}
    assert best[0] == scores.max() and (best.diff() <= 0).all()


@given(boxes)
def test_a_crops_gradient_equals_torchvisions(proposals):
    torch.manual_seed(0)
    features = torch.randn(3, 4, 10, 10, requires_grad=True)
    pictures, cells = torch.arange(len(proposals)) % 2, proposals.float() / 60
    expected = roi_align(features, torch.cat([pictures[:, None], cells], 1), 14, 1, 1, aligned=True)
    gradients = (
        torch.autograd.grad(crops.square().sum(), features) for crops in (crop(features, pictures, cells), expected)
    )
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-4)


@given(boxes, st.sampled_from(list(UPRIGHT_FROM_STORED.values())))
def test_turning_boxes_upright_and_back(original, turn):
    matrix = np.diag([600, 800, 1]) @ np.array(turn) @ np.diag([1 / 800, 1 / 600, 1])
    turned = transformed(original.numpy(), matrix)
    assert (turned[:, 2:] > turned[:, :2]).all()
    np.testing.assert_allclose(transformed(turned, np.linalg.inv(matrix)), original, atol=1e-9)


@given(
    st.integers(0, 10_000),
    st.booleans(),
    st.sampled_from([(96, 96), (40, 70)]),
    st.sampled_from([Size(96, 96), Size(160, 100)]),
)
def test_an_augmented_box_still_fits_its_object(seed, ssd_crop, tile_shape, whole):
    random = np.random.default_rng(seed)
    (left, top), (width, height) = random.integers(0, 60, 2), random.integers(25, 60, 2)
    pixels = np.zeros((120, 160, 3), np.uint8)
    pixels[top : top + height, left : left + width] = 255
    corners, no = 2.0 * np.array([[left, top, left + width, top + height]]), np.zeros(1, bool)
    entry = BoxLabels(0, (320, 240), corners, np.zeros(1, int), no, no, np.ones(1), ())
    tile = np.zeros((*tile_shape, 3), np.uint8)
    rows = paste(tile, pixels, entry, Augmentation(Size(96, 96), whole, zoom=0.5, ssd_crop=ssd_crop), random)
    y, x = (tile[..., 0] > 127).nonzero()
    if len(rows) and len(x):
        np.testing.assert_allclose(rows[0, :4], [x.min(), y.min(), x.max() + 1, y.max() + 1], atol=1.01)
    else:
        assert len(x) <= 2 * max(tile_shape) and (not len(rows) or min(rows[0, 2:4] - rows[0, :2]) < 2)


@given(st.integers(0, 10_000), st.integers(1, 600))
def test_nms_without_torch_keeps_the_same_boxes(seed, count):
    random = np.random.default_rng(seed)
    starts = random.random((count, 2))
    corners, scores = np.hstack([starts, starts + random.uniform(0, 0.4, (count, 2))]), random.random((count, 2))
    ours = overlaps.suppress(corners, scores, 0.1, 0.5)
    tensors = torch.from_numpy(corners)[:, None], torch.from_numpy(scores)
    theirs = suppress(*tensors, least_score=0.1, overlap=0.5, candidates=2 * count, most=None)
    for own, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(own, expected)
