import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from pytmva.predictors.trees import LEAF
from tests.training import fit, gaussians

X, Y = gaussians(2000)
TEST = gaussians(20_000, seed=1)
DEEP = "nCuts=-1:MaxDepth=6:MinNodeSize=2"


def leaves(model):
    return np.count_nonzero(model.predictor.trees.variable == LEAF)


def scikit_learns(alpha=0.0):
    return DecisionTreeClassifier(
        max_depth=6, min_samples_leaf=40, ccp_alpha=alpha, random_state=0
    ).fit(X, Y)


ALPHAS = scikit_learns().cost_complexity_pruning_path(X, Y).ccp_alphas[:-1] * (1 + 1e-9)


@pytest.mark.parametrize("strength", [0, 25, 50, 90, 100])
def test_cost_complexity_takes_that_share_of_scikit_learns_steps(strength):
    model, _ = fit("DT", f"{DEEP}:PruneMethod=CostComplexity:PruneStrength={strength}", X, Y)
    truth = scikit_learns(ALPHAS[int(strength / 100 * (len(ALPHAS) - 1))])
    # Not event by event, since two cuts of this tree tie.
    assert leaves(model) == truth.get_n_leaves()
    errors = [brier_score_loss(Y, p) for p in (model.predict(X), truth.predict_proba(X)[:, 1])]
    assert errors[0] == pytest.approx(errors[1], rel=1e-6)


def test_validation_picks_the_best_tree_of_the_sequence():
    model, _ = fit("DT", f"{DEEP}:PruneMethod=CostComplexity", X, Y, validation=TEST)
    trees = [scikit_learns(alpha) for alpha in ALPHAS]
    best = min(trees, key=lambda tree: brier_score_loss(TEST[1], tree.predict_proba(TEST[0])[:, 1]))
    assert leaves(model) == best.get_n_leaves() < trees[0].get_n_leaves()


@pytest.mark.parametrize("strength", [0.5, 1, 3])
def test_expected_error_closes_nodes_that_their_leaves_do_not_improve(strength):
    tree = scikit_learns().tree_

    def errors(node, as_leaf):
        if as_leaf or tree.children_left[node] < 0:
            count, p = tree.n_node_samples[node], tree.value[node, 0].min()
            return count * (p + strength * np.sqrt(p * (1 - p) / count))
        return errors(tree.children_left[node], False) + errors(tree.children_right[node], False)

    def count(node):
        if node and errors(node, False) >= errors(node, True) - 1e-9:
            return 1
        return count(tree.children_left[node]) + count(tree.children_right[node])

    model, _ = fit("DT", f"{DEEP}:PruneMethod=ExpectedError:PruneStrength={strength}", X, Y)
    assert leaves(model) == count(0)


@pytest.mark.parametrize("method", ["CostComplexity", "ExpectedError"])
@pytest.mark.parametrize(("kind", "more"), [("DT", ""), ("BDT", "NTrees=20:MaxDepth=20")])
def test_a_chosen_strength_mends_overgrown_trees(method, kind, more):
    grown, pruned = (
        fit(
            kind, f"MinNodeSize=0.05:{more}:PruneMethod={each}", X, Y, validation=gaussians(5000, 2)
        )[0]
        for each in ("NoPruning", method)
    )
    assert leaves(pruned) < leaves(grown) / 2
    areas = [roc_auc_score(TEST[1], model.predict(TEST[0])) for model in (grown, pruned)]
    assert areas[1] > areas[0] + 0.01
