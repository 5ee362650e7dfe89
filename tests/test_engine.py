import time
from collections import Counter

import pytest
import torch
from torch import nn

from mobilenets import UserError
from mobilenets.backbone.build import build_backbone
from mobilenets.backbone.contract import BackboneSpec
from mobilenets.backbone.layers import is_depthwise
from mobilenets.engine.averaging import estimate_norms
from mobilenets.engine.clock import Clock
from mobilenets.engine.feeding import batch_indices, feed
from mobilenets.engine.model import Model
from mobilenets.engine.optimizers import build_optimizer, orthogonalise
from mobilenets.engine.recipe import Position
from mobilenets.sizes import Size
from mobilenets.tasks.detection.frameworks import FRAMEWORKS, PAPER_RECIPE
from mobilenets.tasks.detection.ssd import SsdHead

RECIPE = FRAMEWORKS["ssd300"].recipe


@pytest.mark.parametrize("recipe", [RECIPE, PAPER_RECIPE])
def test_depthwise_filters_biases_and_norms_get_no_weight_decay(recipe):
    model = Model(build_backbone(BackboneSpec("v1", 0.25)), Size(64, 64))
    model.set_head("detect", SsdHead(model.backbone, {"a": 1}))
    groups = build_optimizer(model, recipe).param_groups
    decayed = {parameter for group in groups if group["weight_decay"] for parameter in group["params"]}
    assert decayed == {
        conv.weight for conv in model.modules() if isinstance(conv, nn.Conv2d) and not is_depthwise(conv)
    }
    assert sum(len(group["params"]) for group in groups) == len(list(model.parameters()))


def test_orthogonalising_keeps_directions_and_evens_their_sizes():
    sizes = torch.tensor([10.0, 3, 1, 0.5])
    result = orthogonalise(torch.eye(4, 6)[None] * sizes[:, None], torch.float32)[0]
    assert torch.equal(result != 0, torch.eye(4, 6) != 0)
    assert ((result.diagonal() > 0.6) & (result.diagonal() < 1.3)).all()


def test_the_learning_rate_warms_up_and_decays():
    first, peak, late, last = (RECIPE.lr_share(Position(progress, 0)) for progress in (0, 0.1, 0.8, 1))
    assert 0 < last < first < late < peak == 1
    assert [PAPER_RECIPE.lr_share(Position(0.5, epoch)) for epoch in (1.9, 2, 4.5)] == [1, 0.94, 0.94**2]


def test_the_default_length_suits_the_size_of_the_data():
    sizes = (20, 500, 10_000, 118_000)
    epochs = [RECIPE.passes(size) for size in sizes]
    seen = [count * size for count, size in zip(epochs, sizes, strict=True)]
    assert epochs == sorted(set(epochs), reverse=True) and seen == sorted(seen)


@pytest.mark.parametrize("pictures", [1, 3, 9, 17])
def test_batches_are_always_full_and_show_each_picture_once_an_epoch(pictures):
    batches = [batch_indices(step, 8, pictures, seed=1) for step in range(pictures)]
    assert {len(batch) for batch in batches} == {8}
    assert Counter(index for batch in batches for index in batch) == dict.fromkeys(range(pictures), 8)


@pytest.mark.parametrize("workers", [0, 2])
def test_batches_come_in_order_and_an_error_keeps_its_message(workers):
    def make(step):
        if step == 30:
            raise UserError("Too many.")
        return step

    batches = feed(make, zip(range(99)), workers)
    assert [next(batches) for _ in range(30)] == list(range(30))
    with pytest.raises(UserError, match=r"^Too many\.$"):
        next(batches)


def test_a_timed_schedule_ends_within_its_minutes_over_two_sittings(monkeypatch):
    now = 1000.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    clock = Clock(pictures=10, batch_size=2, epochs=None, minutes=1)
    for until in (0.5, 1):
        now += 500
        clock.start(began=now - 5)
        while clock.progress < until:
            now += 0.5
            clock.tick(closing_steps=4)
    assert 57.5 <= clock.seconds <= 58.5


def test_estimated_norms_are_the_mean_over_the_batches():
    norm = nn.BatchNorm2d(1)
    estimate_norms(norm, [torch.full((2, 1, 2, 2), value) for value in (2.0, 4.0, 9.0)], norm)
    assert norm.running_mean.item() == pytest.approx(5) and norm.momentum == 0.1
