"""PDEFoam, against scikit-learn's trees and the kernels' definitions."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import softmax
from sklearn.tree import DecisionTreeRegressor

from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import OptionError, PytmvaWarning
from pytmva.methods.pdefoam import PDE_FOAM
from pytmva.predictors.trees import LEAF
from tests.training import fit, gaussians, trained_for

X, Y = gaussians(3000)
TEST = gaussians(300, 1)[0] * np.float32(1.5)


def foam(options):
    return fit("PDEFoam", options, X, Y)[0]


def cell_sizes(options):
    return np.unique_counts(foam(options).predict(X)).counts


def test_the_best_splits_are_made_first_and_cells_hold_weighted_means():
    x, random = (X * 4).round(), np.random.default_rng(0)
    target, weights = x[:, 0] * x[:, 1] + random.normal(size=len(x)), random.uniform(1, 3, len(x))
    options = "nActiveCells=25:Nmin=30:TailCut=0"
    model = trained_for("Regression", "PDEFoam", options, x, target, weights).model
    tree = DecisionTreeRegressor(max_leaf_nodes=25, min_samples_split=31, min_samples_leaf=10)
    np.testing.assert_allclose(model.predict(x), tree.fit(x, target, weights).predict(x), atol=1e-4)


def test_options_limit_the_cells():
    assert len(cell_sizes("Nmin=10:nActiveCells=17")) == 17
    assert len(cell_sizes("Nmin=10:nActiveCells=1")) == 1
    assert [len(cell_sizes(f"Nmin=10:MaxDepth={depth}")) for depth in (1, 2, 4)] == [1, 2, 8]
    assert 100 <= cell_sizes("Nmin=300").min() < cell_sizes("Nmin=300").max() <= 300
    assert cell_sizes("Nmin=300:DTLogic=CrossEntropy").min() >= 300
    trees = foam("Nmin=10:TailCut=0.2").predictor.trees
    cuts = trees.cut[trees.variable == 0]
    assert np.quantile(X[:, 0], 0.2) < cuts.min() < cuts.max() < np.quantile(X[:, 0], 0.8)


def test_a_cell_holds_its_purity_but_rules_out_no_class():
    scores = foam("Nmin=300").predict(X)
    for score in np.unique(scores):
        assert Y[scores == score].mean() == pytest.approx(score, abs=0.005)
    scores = foam("Nmin=5").predict(X)
    assert 0 < scores.min() < scores.max() < 1


@pytest.mark.parametrize("kernel", ["None", "Gauss", "LinNeighbors"])
def test_a_vote_is_for_the_larger_share(kernel):
    shares, votes = (foam(f"Nmin=99:Kernel={kernel}:{o}UseYesNoCell") for o in ("!", ""))
    np.testing.assert_array_equal(votes.predict(TEST), np.where(shares.predict(TEST) < 0.5, -1, 1))


def cells_of(model):
    """Return the cells' boxes and values, and the test events, with the foam as the unit cube."""
    found = model.predictor
    low, high = np.quantile(X, [0.001, 0.999], axis=0, method="nearest").astype(np.float64)
    leaves = found.trees.variable == LEAF
    boxes = (found.boxes[leaves] - low[:, None]) / (high - low)[:, None]
    assert np.diff(boxes).prod(axis=1).sum() == pytest.approx(1)
    return boxes, found.trees.value[leaves], ((TEST - low) / (high - low)).clip(0, 1)


def test_gauss_weighs_each_cell_by_its_distance():
    boxes, values, events = cells_of(model := foam("Nmin=50:Kernel=Gauss:VolFrac=0.2"))
    gaps = events[:, None] - events[:, None].clip(boxes[..., 0], boxes[..., 1])
    expected = softmax(-np.square(gaps / 0.1).sum(axis=2) / 2, axis=1) @ values
    np.testing.assert_allclose(model.predict(TEST), expected, atol=1e-6)


def test_lin_neighbors_reaches_half_way_at_a_wall():
    boxes, values, events = cells_of(model := foam("Nmin=50:Kernel=LinNeighbors"))

    def cell(x):
        x = x.clip(0, 1 - 1e-9)
        return ((boxes[..., 0] <= x) & (x < boxes[..., 1])).all(axis=1).argmax()

    def towards(x, j):
        low, high = boxes[cell(x), j]
        place = (x[j] - low) / (high - low)
        across = np.where(np.arange(3) == j, low - 1e-9 if place < 0.5 else high + 1e-9, x)
        inward = min(place, 1 - place)
        return values[cell(x)] * (0.5 + inward) + values[cell(across)] * (0.5 - inward)

    expected = [np.mean([towards(x, j) for j in range(3)]) for x in events]
    np.testing.assert_allclose(model.predict(TEST), expected, atol=1e-6)


def test_noisy_targets_get_larger_cells_and_each_target_its_own_foam():
    targets = np.c_[X[:, 0] + 1, 1e6 * X[:, 1] + 5e6]
    noise = np.random.default_rng(0).normal(size=targets.shape) * [2, 2e6]
    clean, noisy = (
        trained_for("Regression", "PDEFoam", "", X, t) for t in (targets, targets + noise)
    )
    assert 4 * clean.fit.options.least_events < noisy.fit.options.least_events
    assert ((clean.model.predict(X) - targets).std(axis=0) < [0.1, 1e5]).all()
    assert clean.fit.ranking.scores == pytest.approx([0.5, 0.5, 0], abs=0.01)


@pytest.mark.parametrize("options", ["", "Nmin=300"])
def test_multiclass_outputs_are_the_classes_probabilities(options):
    classes = np.random.default_rng(0).integers(0, 3, 6000)
    x = np.float32(np.random.default_rng(1).normal(size=(6000, 2)) + 1.5 * np.eye(3, 2)[classes])
    outputs = trained_for("Multiclass", "PDEFoam", options, x, classes).model.predict(x)
    np.testing.assert_allclose(outputs.sum(axis=1), 1, atol=1e-6)
    assert abs(outputs - softmax(np.c_[1.5 * x - 1.125, np.zeros(6000)], axis=1)).mean() < 0.06


def test_what_does_not_apply_is_refused_or_reported():
    for options in "UseYesNoCell", "DTLogic=GiniIndex":
        with pytest.raises(OptionError, match="Regression"):
            trained_for("Regression", "PDEFoam", options, X, X.sum(axis=1))
    with pytest.warns(PytmvaWarning, match="no effect in pytmva: SigBgSeparate, nSampl"):
        foam("SigBgSeparate:nSampl=100:Nmin=100")


def test_a_damaged_foam_never_reaches_a_kernel():
    found = foam("Nmin=500:Kernel=Gauss").predictor
    for change in {"boxes": found.boxes[1:]}, {"width": 0.0}, {"n_inputs": 1}:
        with pytest.raises(ValueError, match=r"shape|width"):
            replace(found, **change)


def test_the_width_of_a_kernel_that_is_not_used_is_reported(capsys):
    x, y = gaussians(200)
    sample, variables = Sample.of(x, ~y), tuple(map(Variable.parse, "abc"))
    data = TrainingData(variables, ("Signal", "Background"), sample, sample[:0])
    PDE_FOAM.fit(data, PDE_FOAM.options(least_events=50, box_share=0.2))
    assert "no effect: VolFrac" in capsys.readouterr().out


def test_a_common_class_keeps_its_say_in_the_choice_of_cells(monkeypatch):
    random = np.random.default_rng(0)
    classes = random.choice(3, 6000, p=[0.9, 0.05, 0.05])
    x = (random.normal(size=(6000, 2)) + np.eye(3)[classes, 1:]).astype(np.float32)
    from_all = trained_for("Multiclass", "PDEFoam", "", x, classes).fit.options
    monkeypatch.setattr("pytmva.methods.pdefoam._CHECKED_PER_CLASS", 75)
    assert trained_for("Multiclass", "PDEFoam", "", x, classes).fit.options == from_all
