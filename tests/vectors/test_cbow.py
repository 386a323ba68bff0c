import numpy as np
from scipy.special import expit

from sortal.vectors import cbow


def test_a_step_follows_the_gradient_of_negative_sampling():
    rng, negatives = np.random.default_rng(0), np.arange(8, dtype=np.int32)
    inputs, outputs = rng.normal(size=(2, 8, 4)).astype(np.float32)
    context, sampled = inputs[0].copy(), [3, 2, 4, 5, 6]  # the target, and the others from 2 to 6
    errors = 0.1 * (np.eye(5)[0] - expit(outputs[sampled] @ context))
    expected = context + errors @ outputs[sampled], outputs[sampled] + np.outer(errors, context)
    pair = np.array([0], np.int32), np.array([3], np.int32)
    cbow._train(*pair, 0.1, negatives, 0, inputs, outputs, np.empty(4, np.float32))
    np.testing.assert_allclose(inputs[0], expected[0], atol=1e-5)
    np.testing.assert_allclose(outputs[sampled], expected[1], atol=1e-5)


def test_tokens_lie_nearest_those_of_their_own_topic_and_rare_ones_weigh_more(monkeypatch):
    monkeypatch.setattr(cbow, "PREDICTIONS", 100_000)
    rng = np.random.default_rng(0)
    within = rng.choice(6, (600, 4), p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.1])
    tokens = (np.arange(600)[:, None] % 5 * 6 + within).ravel()
    vectors, weights = cbow.learn_vectors(np.arange(601) * 4, tokens, dims=8)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-units @ units.T, axis=1)[:, :6]
    assert (nearest // 6 == np.arange(30)[:, None] // 6).all()
    assert (weights[5::6] > weights[::6]).all()
