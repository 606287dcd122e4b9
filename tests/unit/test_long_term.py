"""The scores for sequences in which the target is sometimes absent."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sotkit_harness import metrics

BOX, HALF, ABSENT = [0, 0, 10, 10], [0, 0, 10, 5], [np.nan] * 4


def scored(results, scores, truth):
    return metrics.Scored(np.array(results, float), np.array(scores), np.array(truth, float))


def test_the_threshold_with_the_best_f_score_is_reported():
    sequence = scored([BOX, HALF, BOX, BOX], [0.9, 0.6, 0.3, 0.2], [BOX, BOX, ABSENT, ABSENT])
    assert metrics.long_term([sequence]) == {"precision": 0.75, "recall": 0.75, "f_score": 0.75, "threshold": 0.6}


def test_a_score_that_stays_high_without_the_target_costs_precision():
    result = metrics.long_term([scored([BOX] * 2, [0.9, 0.9], [BOX, ABSENT]), scored([BOX], [0.9], [BOX])])
    assert (result["precision"], result["recall"]) == (0.75, 1)


@given(st.lists(st.tuples(st.sampled_from([0, 0.25, 0.5, 1]), st.booleans()), max_size=30))
def test_the_roc_auc_is_the_share_of_pairs_in_the_right_order(frames):
    scores, present = map(np.array, zip((0.5, True), (0.5, False), *frames, strict=True))
    pairs = (np.sign(scores[present][:, None] - scores[~present]) + 1) / 2
    assert metrics.presence_auc(scores, present) == pytest.approx(pairs.mean())


def test_eval_reports_them_only_where_absence_is_marked(cli, benchmark_root, tmp_path):
    assert "F-score" in cli("eval", benchmark_root, "--tracker", "fct", "--out", tmp_path / "all")
    scores = json.loads((tmp_path / "all" / "scores.json").read_text())["trackers"]["fct"]["long_term"]
    assert 0.6 < scores["precision"] < scores["recall"] < 1  # the frames that are marked absent do show the target
    assert "F-score" in (tmp_path / "all" / "report.html").read_text()
    assert "F-score" not in cli("eval", benchmark_root / "Car1", "--tracker", "fct", "--out", tmp_path / "one")
