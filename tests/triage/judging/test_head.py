import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from desk.settings import Settings
from desk.triage.judging.builtin import SHIPPED_FOR, fit_builtin, read_examples, shipped_head
from desk.triage.judging.decisions import ESCALATIONS, LEVELS
from desk.triage.judging.features import read_all
from desk.triage.judging.regression import Sparse, fit_weights, softmax


@given(st.integers(0, 1000), st.floats(0, 1))
def test_a_sparse_product_equals_the_dense_one(seed, filled):
    random = np.random.default_rng(seed)
    dense = (random.normal(size=(150, 60)) * (random.random((150, 60)) < filled * random.random((150, 1)))).astype("f")
    other = random.normal(size=(60, 3)).astype("f")
    assert np.allclose(Sparse(*dense.nonzero(), dense[dense != 0], 150) @ other, dense @ other, atol=1e-4)


def test_fitting_ends_where_the_gradient_vanishes():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(200, 10)).astype("f")
    labels = (inputs[:, [0, 4, 9]] + random.normal(size=(200, 3))).argmax(axis=1)
    tail = inputs[:, 4:]
    weights = fit_weights(inputs[:, :4], (*tail.nonzero(), tail[tail != 0]), 6, labels, decay=1)
    assert np.abs(inputs.T @ (softmax(inputs @ weights) - np.eye(3)[labels]) + weights).max() < 0.2


def test_the_shipped_head_is_for_the_default_embedder_and_has_the_labels_that_decisions_use():
    labels = shipped_head().labels
    assert Settings.embedder == SHIPPED_FOR
    assert set(labels["category"]) == set(Settings.load().handlers)
    assert set(labels["escalation"]) == {"none", *ESCALATIONS}
    assert set(labels["severity"]) == set(LEVELS)


def test_the_shipped_head_has_not_drifted_from_the_examples(embedder):
    fix = "Run python -m desk.triage.judging.builtin"
    shipped, fresh = shipped_head(), fit_builtin(embedder)
    assert np.array_equal(shipped.terms, fresh.terms), fix
    gaps = [
        max(abs(share - fresh_odds[question][label]) for label, share in odds.items())
        for text in read_all(embedder, [example["text"] for example in read_examples()[::8]], str)
        for fresh_odds in [fresh.predict(text)]
        for question, odds in shipped.predict(text).items()
    ]
    # An int8 model's vectors differ a little from one processor to another.
    assert np.mean(gaps) < 0.01, fix
    assert max(gaps) < 0.2, fix
    assert abs(shipped.paraphrase - fresh.paraphrase) < 0.03, fix
