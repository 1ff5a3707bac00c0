import numpy as np
import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace

import pytmva
from pytmva.data.variables import Variable
from pytmva.predictors.forest import Forest
from pytmva.predictors.linear import Linear
from pytmva.predictors.trees import Trees
from tests.forests import model_of

TREES = Trees(
    np.int32([0, 5]),
    np.int32([1, -1, 2, -1, -1]),
    np.float32([2.5, 0, 1, 0, 0]),
    np.int32([1, 0, 3, 0, 0]),
    np.float32([0, -1, 0, 0.25, 1]),
    np.float64([[2, -3, 0.5]]),
)
MODEL = replace(
    model_of(Forest(2, TREES, np.ones(1), "mean", np.zeros(1))),
    variables=(Variable.parse("pt"), Variable.parse("Sum$(a)/Sum$(b_)")),
)


def test_a_tree_prints_as_questions_and_answers():
    assert pytmva.format_tree(MODEL).splitlines() == [
        "Title, tree 0",
        "Sum$(a)/Sum$(b_) >= 2.5",
        "    no:  -1",
        "    yes: +2*pt -3*(Sum$(a)/Sum$(b_)) > 0.5",
        "        no:  +0.25",
        "        yes: +1",
    ]
    assert pytmva.format_tree(MODEL, max_depth=1).endswith("no:  -1\n    yes: ...")


def test_a_drawn_tree_has_its_leaves_in_order_and_its_labels_as_text():
    ax = pytmva.draw_tree(MODEL, ax=Figure().subplots())
    ax.figure.savefig("tree.png")  # this would fail on the label if it were read as mathematics
    places = {text.get_text(): text.get_position() for text in ax.texts}
    assert [places[leaf] for leaf in ("-1", "+0.25", "+1")] == [(1, 1), (2, 2), (3, 2)]


def test_a_tree_that_does_not_exist_is_refused():
    with pytest.raises(pytmva.PytmvaError, match="trees 0 to 0, and no 1"):
        pytmva.format_tree(MODEL, 1)
    with pytest.raises(pytmva.PytmvaError, match="has no trees"):
        pytmva.format_tree(model_of(Linear(1, np.ones((1, 1)), np.ones(1))))
