import json

import numpy as np
import pytest
from builders import coco, exif, picture, read_boxes, text, voc
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mobilenets
from mobilenets.inference.description import HeadDescription
from mobilenets.inference.overlaps import Boxes
from mobilenets.tasks.detection.coco_map import NUMBERS
from mobilenets.tasks.detection.scoring import BoxFindings


def assert_equals_pycocotools(scores, annotations, results):
    truth = COCO(str(annotations))
    reference = COCOeval(truth, truth.loadRes(str(results)), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert [-1 if scores[name] is None else scores[name] for name in NUMBERS] == pytest.approx(
        reference.stats, abs=1e-6
    )
    for index, category in enumerate(truth.loadCats(reference.params.catIds)):
        expected = reference.eval["precision"][:, :, index, 0, -1].mean()
        assert scores["per_class"][category["name"]]["AP"] == (
            None if expected < 0 else pytest.approx(expected, abs=1e-6)
        )


def findings(rows, threshold=0.5):
    """One picture's detections, from rows of corners and score, all of the first class."""
    dataset, table = read_boxes("set"), np.array(rows, float).reshape(-1, 5)
    head = HeadDescription("detect", dataset.classes, threshold)
    return BoxFindings(
        head, dataset, "train", dataset.splits["train"], [Boxes(table[:, :4], table[:, 4], np.zeros(len(table), int))]
    )


@pytest.mark.parametrize("case", ["val2014", "val2017"])
def test_reference_cases(shared, case):
    files = sorted((shared / "detect/coco-eval").glob(f"*{case}*.json"), key=lambda path: "results" in path.name)
    annotations, results = files
    assert_equals_pycocotools(mobilenets.evaluate(results=results, annotations=annotations), annotations, results)


def test_crowded_pictures_with_ties_and_crowds_score_as_in_pycocotools():
    random = np.random.default_rng(0)

    def box():
        return [*random.integers(0, 60, 2).tolist(), *random.integers(20, 120, 2).tolist()]

    rows = {
        f"{number}.jpg": [(k % 2 + 1, box(), {"id": 1 + 50 * number + k, "iscrowd": int(k < 2)}) for k in range(40)]
        for number in range(3)
    }
    annotations = coco("set", rows, {1: "cat", 2: "dog", 9: "unused"})
    found = [{"image_id": k % 3, "category_id": k % 2 + 1, "bbox": box(), "score": k % 7 / 7} for k in range(900)]
    results = text("results.json", json.dumps(found))
    assert_equals_pycocotools(mobilenets.evaluate(results=results, annotations=annotations), annotations, results)


def test_a_runs_results_file_scores_the_same_in_pycocotools(trained, shapes):
    annotations = shapes / "val/_annotations.coco.json"
    truth = COCO(str(annotations))
    reference = COCOeval(truth, truth.loadRes(str(trained.folder / "results-val.json")), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert [trained.metrics["AP"], trained.metrics["AP50"]] == pytest.approx(reference.stats[:2], abs=1e-3)


@pytest.mark.parametrize(
    ("found", "expected"), [([{"image_id": 0, "category_id": 0, "bbox": [1, 2, 30, 40], "score": 1}], 1), ([], 0)]
)
def test_perfect_detections_with_ids_from_zero_and_no_detections(found, expected):
    annotations = coco("set", {"a.jpg": [(0, [1, 2, 30, 40])]}, {0: "cat"})
    scores = mobilenets.evaluate(results=text("results.json", json.dumps(found)), annotations=annotations)
    assert scores["AP"] == pytest.approx(expected) and scores["APl"] is None


def test_results_for_other_pictures_are_refused():
    results = text("results.json", '[{"image_id": 5, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 1}]')
    with pytest.raises(mobilenets.UserError, match=r"picture ids .* lacks: 5"):
        mobilenets.evaluate(results=results, annotations=coco("set", {"a.jpg": []}))


def test_a_difficult_class_counts_neither_for_nor_against():
    picture("set/a.jpg")
    voc("set/a.xml", [("cat", (0, 0, 20, 20)), ("cat", (40, 0, 100, 60), "difficult")])
    hit = [0, 0, 20, 20, 0.5]
    for rows, expected in (([hit], 1), ([[40, 0, 100, 60, 0.9], hit], 1), ([[50, 10, 55, 15, 0.9], hit], 0.5)):
        metrics = findings(rows, 0.1).metrics()
        assert (metrics["AP"], metrics["precision"], metrics["recall"]) == pytest.approx((expected, expected, 1))


def test_the_threshold_gives_the_best_f1():
    coco("set", {"a.jpg": [(1, [0, 0, 20, 20]), (1, [40, 0, 20, 20]), (1, [0, 40, 90, 40], {"iscrowd": 1})]})
    in_crowd, repeat, stray = [5, 50, 15, 60, 0.8], [0, 0, 20, 21, 0.4], [70, 0, 90, 20, 0.3]
    outcomes = findings([[0, 0, 20, 20, 0.9], in_crowd, [40, 0, 60, 20, 0.6], repeat, stray]).outcomes
    assert outcomes.best_threshold() == 0.5
    assert outcomes.at(0.5) == {"threshold": 0.5, "precision": 1, "recall": 1}
    assert outcomes.at(0.2)["precision"] == 0.5 and outcomes.at(0.95) == {
        "threshold": 0.95,
        "precision": None,
        "recall": 0,
    }


def test_only_cocos_numbers_are_limited_to_a_hundred_boxes():
    cells = [(5 * x, 5 * y) for x in range(20) for y in range(8)]
    coco("set", {"a.jpg": [(1, [x, y, 4, 4]) for x, y in cells]})
    found = findings([[x, y, x + 4, y + 4, 0.9] for x, y in cells])
    metrics = found.metrics()
    assert (metrics["recall"], metrics["AR100"]) == pytest.approx((1, 100 / 160))
    assert len(json.loads(found.results_file())) == 100


def test_results_are_written_in_the_frame_and_ids_of_the_labels():
    picture("set/a.jpg", exif=exif(6))
    coco("set", {"a.jpg": [(17, [10, 20, 30, 40])]}, {17: "cat"})
    written = json.loads(findings([[20, 10, 60, 40, 0.5]]).results_file())
    assert written == [{"image_id": 0, "category_id": 17, "bbox": [10, 20, 30, 40], "score": 0.5}]


def test_pictures_of_one_name_in_two_folders_get_two_ids():
    for folder in ("day", "night"):
        picture(f"set/images/{folder}/a.jpg")
        text(f"set/labels/{folder}/a.txt", "0 0.5 0.5 0.2 0.2")
    found = findings([[0, 0, 9, 9, 0.5]])
    found.examples, found.answers = (
        found.dataset.with_split("all", list(found.dataset.splits)).splits["all"],
        found.answers * 2,
    )
    assert sorted(row["image_id"] for row in json.loads(found.results_file())) == ["images/day/a", "images/night/a"]
