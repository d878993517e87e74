import numpy as np

from structurer.induction.guiding import mix_rungs

TAGS = np.arange(60) % 2
SHOWN = np.eye(2)[TAGS]
NO_SEEDS = np.zeros((2, 2))


def test_an_unsure_cluster_still_goes_wholly_to_its_tag():
    unsure = 0.7 * SHOWN + 0.3 * (1 - SHOWN)
    np.testing.assert_allclose(mix_rungs([unsure], [NO_SEEDS], SHOWN), np.eye(2), atol=0.02)


def test_a_rung_that_predicts_the_shown_tags_outweighs_one_that_does_not():
    unrelated = np.eye(2)[np.arange(60) // 30]
    weights = mix_rungs([SHOWN, unrelated], [NO_SEEDS] * 2, SHOWN).sum(axis=1)
    assert weights[:2].min() > 100 * weights[2:].max()


def test_a_rung_gains_nothing_by_giving_each_chunk_a_cluster_of_its_own():
    weights = mix_rungs([SHOWN, np.eye(60)], [NO_SEEDS, np.zeros((60, 2))], SHOWN).sum(axis=1)
    assert weights[:2].min() > 100 * weights[2:].max()


def test_seeds_alone_weigh_all_rungs_alike():
    hinted = [np.array([[30.0, 0], [0, 30]]), np.array([[15.0, 15], [15, 15]])]
    mixing = mix_rungs([SHOWN, SHOWN], hinted, np.zeros((60, 2)))
    np.testing.assert_allclose(mixing, [[1, 0], [0, 1], [0.5, 0.5], [0.5, 0.5]], atol=0.01)
