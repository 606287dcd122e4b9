import numpy as np
import pytest
from scipy import stats

from sotkit_harness.evaluation.statistics import holm, lead, paired_p_value, share_interval


@pytest.mark.parametrize(("count", "tolerance"), [(9, 1e-12), (40, 0.015)])
def test_the_paired_test_agrees_with_scipy(count, tolerance):
    rng = np.random.default_rng(1)
    a, weights = rng.random(count), rng.integers(1, 5, count).astype(float)
    b = a + rng.normal(0.02, 0.1, count)
    expected = stats.permutation_test([(a - b) * weights], np.sum, permutation_type="samples", rng=0).pvalue
    assert 0.01 < expected < 0.9
    assert paired_p_value(a, b, weights) == pytest.approx(expected, abs=tolerance)


def test_equal_trackers_and_single_sequences_prove_nothing():
    scores = np.linspace(0, 1, 30)
    assert paired_p_value(scores, scores, np.ones(30)) == 1
    assert paired_p_value(np.ones(1), np.zeros(1), np.ones(1)) == 1
    assert lead(np.ones(1), np.zeros(1)).interval is None


def test_a_lead_is_weighted_as_the_scores_are():
    assert lead(np.array([1.0, 0]), np.array([0, 1.0]), np.array([3.0, 1])).value == 0.5


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]


@pytest.mark.parametrize("hits", [0, 3, 12])
def test_the_interval_of_a_share_is_wilsons(hits):
    assert share_interval(hits / 12, 12) == pytest.approx(stats.binomtest(hits, 12).proportion_ci(method="wilson"))
