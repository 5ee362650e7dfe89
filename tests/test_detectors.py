"""The heads, their matching and their losses."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mobilenets.backbone.build import build_backbone
from mobilenets.backbone.contract import BackboneSpec
from mobilenets.datasets.box_batches import IGNORED, PADDING, Targets
from mobilenets.sizes import Size
from mobilenets.tasks.detection.anchorfree_loss import assign
from mobilenets.tasks.detection.boxes import centres, sides
from mobilenets.tasks.detection.focal_loss import quality_focal_loss
from mobilenets.tasks.detection.frameworks import FRAMEWORKS
from mobilenets.tasks.detection.frcnn_loss import sample
from mobilenets.tasks.detection.matching import Matches, match
from mobilenets.tasks.detection.side_bins import BINS, distribution_loss, expected_boxes

KINDS = ["anchorfree", "ssd300", "frcnn300"]


def head_and_maps(framework, side, classes=("a", "b")):
    torch.manual_seed(0)
    backbone = build_backbone(BackboneSpec("v1-shallow", 0.125))
    ids, layout = (
        {name: number for number, name in enumerate(classes)},
        {"layout": 2} if framework == "anchorfree" else {},
    )
    head = FRAMEWORKS[framework].head(backbone, ids, **layout)
    return head, backbone(torch.randint(256, (1, side, side, 3)))


def targets(boxes, labels):
    return Targets(torch.tensor([boxes], dtype=torch.float32), torch.tensor([labels]))


def test_ssd_has_the_papers_anchors():
    head, maps = head_and_maps("ssd300", 300)
    anchors = head(maps, Size.of(300)).anchors
    assert len(anchors) == 1917
    root = 2**0.5
    torch.testing.assert_close(
        sides(anchors[:3]), torch.tensor([[30, 30], [60 * root, 60 / root], [60 / root, 60 * root]])
    )
    torch.testing.assert_close(sides(anchors[-1]), torch.full((2,), 300 * 0.95**0.5))
    assert centres(anchors[-1]).tolist() == pytest.approx([150, 150])


def test_matching_by_overlap_with_each_box_taking_its_best_anchor():
    anchors = torch.tensor([[[0.0, 0, 10, 10], [1, 0, 11, 10], [20, 0, 40, 20], [50, 0, 60, 10], [70, 0, 80, 10]]])
    truth = targets([[0, 0, 10, 10], [20, 0, 23, 3], [45, 0, 65, 20], [0, 0, 0, 0]], [0, 1, IGNORED, PADDING])
    matches = match(truth, anchors, positive_from=0.5, negative_below=0.5, force=True)
    assert matches.positive.tolist() == [[True, True, True, False, False]]
    assert matches.negative.tolist() == [[False, False, False, False, True]]
    assert matches.labels[matches.positive].tolist() == [0, 0, 1]


def test_a_quarter_of_the_sampled_proposals_is_positive_at_most():
    positive = torch.arange(300) < torch.tensor([[100], [3]])
    sampled = sample(Matches(positive, ~positive, None, None), 64, 16)
    assert sampled.sum(1).tolist() == [64, 64] and (sampled & positive).sum(1).tolist() == [16, 3]


def test_every_one_of_many_tiny_objects_gets_cells_of_its_own():
    head, maps = head_and_maps("anchorfree", 320)
    tiny = [[x, y, x + 3, y + 3] for x in range(7, 310, 24) for y in range(7, 310, 24)]
    assignment = assign(head(maps, Size.of(320)), targets(tiny, [0] * len(tiny)))
    assert len(assignment.boxes.unique(dim=0)) == len(tiny) == 169
    assert len(assignment.cells.unique()) == len(assignment.cells) and (assignment.quality > 0).all()


@pytest.mark.parametrize("framework", KINDS)
def test_a_picture_without_objects_trains_as_background_and_a_crowd_does_not(framework):
    head, maps = head_and_maps(framework, 64)

    def loss(label):
        return sum(FRAMEWORKS[framework].loss(head, maps, Size.of(64), targets([[0, 0, 64, 64]], [label])).values())

    assert loss(IGNORED) == 0 < loss(PADDING)
    loss(PADDING).backward()
    assert all(parameter.grad.isfinite().all() for parameter in head.parameters() if parameter.grad is not None)


@pytest.mark.parametrize("framework", KINDS)
def test_a_head_takes_over_the_classes_it_shares_by_name(framework):
    old, maps = head_and_maps(framework, 64, classes=("a", "b", "c"))
    for parameter in old.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    new, _ = head_and_maps(framework, 64, classes=("x", "c", "a", "y"))
    old.proposals = new.proposals = 5
    assert new.take_over(old) == ["c", "a"]
    (old_boxes, old_scores), (new_boxes, new_scores) = (head.eval().infer(maps, Size.of(64)) for head in (old, new))
    # As a ratio, which a softmax over other classes leaves alone.
    ratios = [scores[..., a] / scores[..., c] for scores, a, c in ((old_scores, 0, 2), (new_scores, 2, 1))]
    torch.testing.assert_close(*ratios, equal_nan=True)
    torch.testing.assert_close(old_boxes[:, :, 0], new_boxes[:, :, min(2, new_boxes.shape[2] - 1)])


def test_the_quality_focal_loss_and_its_gradient_are_the_plain_formulas():
    torch.manual_seed(0)
    logits, judged = (8 * torch.randn(2, 30, 5)).requires_grad_(), torch.rand(2, 30) < 0.8
    places, quality = tuple(torch.tensor([[0, 1, 1], [3, 3, 9], [4, 0, 0]])), torch.rand(3)
    judged[places[:2]] = True
    wanted = torch.zeros_like(logits).index_put_(places, quality)
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    losses = (
        (entropy * (logits.sigmoid() - wanted) ** 2)[judged].sum(),
        quality_focal_loss(logits, judged, places, quality),
    )
    torch.testing.assert_close(*((loss, *torch.autograd.grad(3 * loss, logits)) for loss in losses))


@given(st.lists(st.floats(0, BINS[-1], width=32), min_size=4, max_size=4), st.sampled_from([8.0, 32.0]))
def test_the_distribution_that_the_loss_asks_for_decodes_to_the_box(distances, stride):
    cells, strides = torch.tensor([[100.0, 40, 132, 72]]), torch.tensor([[stride]])
    box = centres(cells).repeat(1, 2) + torch.tensor(distances) * torch.tensor([-1, -1, 1, 1]) * stride
    logits = torch.zeros(1, 4 * len(BINS), requires_grad=True)
    (gradient,) = torch.autograd.grad(distribution_loss(logits, cells, strides, box), logits)
    wanted = (1 / len(BINS) - 4 * gradient).clamp(min=1e-12)  # the gradient is softmax less the target
    torch.testing.assert_close(expected_boxes(wanted.log(), cells, strides), box, atol=0.01, rtol=0)
