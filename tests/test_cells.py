"""S2 ids, the partition, distances, and the split by place."""

import numpy as np
import pytest
import s2cell
from hypothesis import example, given
from hypothesis import strategies as st

from mobilenets import UserError
from mobilenets.datasets.labels.places import split_by_place
from mobilenets.datasets.sphere import distances_km
from mobilenets.tasks.geolocation import s2
from mobilenets.tasks.geolocation.cells import DEEPEST_LEVEL, partition
from mobilenets.tasks.geolocation.scoring import constant_guesses

place = st.tuples(st.floats(-90, 90), st.floats(-180, 180))
EDGES = [
    (lat, lon) for lat in (-90, -45, 0, 35.264389682754654, 45, 90) for lon in (-180, -135, -90, -45, 0, 45, 135, 180)
]


def clustered(seed, count=3000):
    random = np.random.default_rng(seed)
    towns = random.uniform((-80, -180), (80, 180), (12, 2))
    places = towns[random.integers(12, size=count)] + random.normal(0, 0.3, (count, 2))
    return np.column_stack([places[:, 0], (places[:, 1] + 180) % 360 - 180])


@given(st.lists(place, min_size=1, max_size=20))
@example(EDGES)
def test_ids_equal_s2cells(places):
    assert s2.leaf_ids(np.array(places, float)).tolist() == [s2cell.lat_lon_to_cell_id(*one) for one in places]


@given(place, st.integers(2, DEEPEST_LEVEL))
def test_an_outline_goes_around_its_cell(place, level):
    cell = s2cell.lat_lon_to_cell_id(*place, level)
    assert s2.token(cell) == s2cell.cell_id_to_token(cell)
    reach = distances_km(s2.outline(s2.token(cell)), np.array(s2cell.cell_id_to_lat_lon(cell))) * 2**level
    assert reach.min() > 2500 and reach.max() < 8500


@given(st.integers(0, 1000), st.integers(20, 400), st.integers(1, 10))
def test_cells_are_disjoint_within_bounds_and_as_large_as_they_can_be(seed, most, least):
    places = clustered(seed)
    cells, leaves = partition(places, most, least), s2.leaf_ids(places)

    def members(cell):
        return (leaves > cell - (cell & -cell)) & (leaves < cell + (cell & -cell))

    ids = [s2cell.token_to_cell_id(token) for token in cells.tokens]
    inside = np.array([members(cell) for cell in ids])
    assert inside.sum(0).max() == 1 and inside.sum(1).tolist() == cells.counts.tolist()
    assert least <= cells.counts.min() and cells.counts.max() <= most
    parents = [s2cell.cell_id_to_parent_cell_id(cell) for cell in ids if s2cell.cell_id_to_level(cell)]
    assert all(members(parent).sum() > most for parent in parents)


def test_many_photos_at_one_point_end_at_the_deepest_level():
    cells = partition(np.tile([48.8584, 2.2945], (500, 1)), 10, 2)
    assert [s2cell.token_to_level(token) for token in cells.tokens] == [DEEPEST_LEVEL]


def test_a_cell_on_the_antimeridian_predicts_its_spherical_mean():
    (centre,) = partition(np.array([[10, 179.0], [10, -179.0]]), 5, 1).centres
    assert abs(centre[1]) == pytest.approx(180) and centre[0] == pytest.approx(10, abs=0.01)


def test_thresholds_that_leave_no_cell_are_explained():
    with pytest.raises(UserError, match="--least-photos"):
        partition(clustered(0, 50), 5, 40)


def test_distances_follow_great_circles():
    pairs = np.array([[(0, 0), (0, 180)], [(90, 0), (0, 77)], [(0, 179.5), (0, -179.5)], [(51.5, 0), (51.5, 0)]])
    np.testing.assert_allclose(distances_km(pairs[:, 0], pairs[:, 1]), [20015.1, 10007.6, 111.2, 0], atol=0.1)


def test_the_constant_guess_is_the_densest_photo_at_each_radius():
    places = np.array([(0, 0)] * 2 + [(40, 39), (40, 41), (40, 43)], float)
    assert constant_guesses(places)[[0, 2]].tolist() == [[0, 0], [40, 41]]


@given(st.integers(0, 1000))
def test_one_spot_stays_on_one_side_and_new_photos_move_none_across(seed):
    spots = clustered(seed, 400)
    places = np.repeat(spots, 3, 0) + np.random.default_rng(seed).normal(0, 2e-4, (1200, 2))
    train, held_out = split_by_place(places)[:2]
    assert 0.1 < held_out.mean() < 0.3
    assert distances_km(places[train][:, None], places[held_out]).min() > 0.0999
    assert np.array_equal(split_by_place(places[:900]).validation, held_out[:900])
