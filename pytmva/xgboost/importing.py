"""From XGBoost's learner to a model: its objective, offset, rounds and variables."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from pytmva._arrays import Float64s
from pytmva.data.variables import Variable
from pytmva.errors import MissingFileError, OptionError, WeightFileError, suggest, warn
from pytmva.model import Model
from pytmva.predictors.forest import Forest, Link
from pytmva.xgboost.document import Document, Learner, Tree, read_document
from pytmva.xgboost.trees import constant_tree, converted

MAX_COLUMNS = 100_000
"""The most variables, and the most outputs."""

_LINKS: dict[str, Link] = {
    "binary:logistic": "tanh",
    "binary:logitraw": "sum",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "rank:map": "sum",
    "rank:ndcg": "sum",
    "rank:pairwise": "sum",
    "reg:absoluteerror": "sum",
    "reg:linear": "sum",
    "reg:logistic": "tanh",
    "reg:pseudohubererror": "sum",
    "reg:quantileerror": "sum",
    "reg:squarederror": "sum",
    "reg:squaredlogerror": "sum",
}


def from_xgboost(
    path: str | os.PathLike[str],
    variables: Sequence[str] | None = None,
    *,
    rounds: int | None = None,
    missing: Mapping[str, float] | None = None,
) -> Model:
    """Read the file that XGBoost's `save_model("name.json")` wrote. XGBoost is not needed.

    A logistic model scores `2 * p - 1`, as TMVA's gradient boosting does, where XGBoost gives `p`.
    Multiclass models give the same probabilities, and regressions the same values.

    `variables` has a formula, or `label := formula`, for each column; by default, the names in the
    file. `rounds` is how many boosting rounds to keep; by default, those up to the best iteration.

    An event with NaN scores NaN. To get XGBoost's score for a missing value, choose a number that
    stands for it, such as `missing={"m_jj": -999}`.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise MissingFileError(f"The XGBoost file '{file}' does not exist.")
    try:
        with np.errstate(all="ignore"):  # Forest refuses what is not finite
            return _model(read_document(file), file.stem, variables, rounds, missing)
    except OptionError:
        raise
    except ValueError as error:
        damaged = "" if isinstance(error, WeightFileError) else "it is damaged: "
        raise WeightFileError(
            f"The XGBoost file '{file}' cannot be imported: {damaged}{error}."
        ) from error


def _model(
    document: Document,
    title: str,
    definitions: Sequence[str] | None,
    rounds: int | None,
    missing: Mapping[str, float] | None,
) -> Model:
    learner = document.learner
    link, n_outputs = _link_and_outputs(learner)
    variables = _variables(learner, definitions)
    markers = {} if missing is None else _markers(missing, variables)
    trees, weights = _kept_trees(learner, n_outputs, rounds)
    offsets = _offsets(document, n_outputs)
    if link != "sum" and offsets.any():  # TMVA's classifiers have no offset, so it becomes a tree
        trees = [*map(constant_tree, offsets.tolist()), *trees]
        weights, offsets = [1.0] * n_outputs + weights, np.zeros(n_outputs)
    # tanh(margin / 2) is 2 * sigmoid(margin) - 1.
    scales = [weight / 2 for weight in weights] if link == "tanh" else weights
    flat = converted(trees, scales, len(variables), markers)
    forest = Forest(len(variables), flat, np.ones(len(flat)), link, offsets)
    if missing is None:
        _warn_of_missing_values(trees, variables)

    numbers = range(n_outputs)
    targets = ["target"] if n_outputs == 1 else [f"target{k}" for k in numbers]
    classes = {"tanh": ("Signal", "Background"), "softmax": tuple(f"class{k}" for k in numbers)}
    return Model(
        "BDT",
        title,
        variables,
        forest,
        targets=tuple(map(Variable.parse, targets)) if link == "sum" else (),
        classes=classes.get(link, ("Regression",)),
        options={
            "BoostType": "Grad",
            "NTrees": len(flat) // n_outputs,
            "XGBoost": ".".join(map(str, document.version)),
            "Objective": learner.objective.name,
            **{f"Missing[{name}]": float(marker) for name, marker in (missing or {}).items()},
        },
    )


def _link_and_outputs(learner: Learner) -> tuple[Link, int]:
    booster, objective = learner.gradient_booster.name, learner.objective.name
    if booster not in ("gbtree", "dart"):
        raise WeightFileError(f"its booster is {booster!r}, which has no trees")
    if objective not in _LINKS:
        raise WeightFileError(
            f"its objective is {objective!r}, and pytmva has only the links of {', '.join(_LINKS)}"
        )
    sizes = learner.learner_model_param
    # A custom objective for several classes is saved under XGBoost's default, and gives margins.
    link, n_outputs = _LINKS[objective], max(sizes.num_class, sizes.num_target)
    if link == "tanh" and n_outputs > 1:
        raise WeightFileError(f"it has {objective!r} for several labels at once")
    least = 2 if link == "softmax" else 1
    if not (least <= n_outputs <= MAX_COLUMNS and 1 <= sizes.num_feature <= MAX_COLUMNS):
        raise ValueError(f"it has too few variables or outputs, or over {MAX_COLUMNS}")
    return link, n_outputs


def _variables(learner: Learner, definitions: Sequence[str] | None) -> tuple[Variable, ...]:
    count, stored = learner.learner_model_param.num_feature, learner.feature_names
    if len(stored) not in (0, count):
        raise ValueError(f"it has {len(stored)} names for {count} variables")
    own = tuple(map(Variable.parse, stored or (f"f{j}" for j in range(count))))
    if definitions is None:
        return own
    texts = [] if isinstance(definitions, str) else list(definitions)
    variables = tuple(Variable.parse(text) for text in texts if isinstance(text, str))
    labels = {variable.label for variable in variables if variable.expression}
    if not len(labels) == len(texts) == count:
        raise OptionError(
            f"The variables must be a list of {count} different formulas, one for each column "
            f"that XGBoost was trained on, unlike {definitions!r}."
        )
    columns = {variable.label: j for j, variable in enumerate(own)} if stored else {}
    for j, variable in enumerate(variables):
        if (column := columns.get(variable.label, j)) != j:
            raise OptionError(
                f"XGBoost was trained with {variable.label!r} as column {column}, not {j}. "
                f"Give the variables in its order: {', '.join(stored)}."
            )
    return variables


def _markers(missing: Mapping[str, float], variables: Sequence[Variable]) -> dict[int, float]:
    columns = {variable.label: j for j, variable in enumerate(variables)}
    if not isinstance(missing, Mapping):
        raise OptionError(
            f"missing gives a marker for each variable that can be missing, such as "
            f"{{{variables[0].label!r}: -999}}, unlike {missing!r}."
        )
    for label, marker in missing.items():
        if label not in columns:
            raise OptionError(f"There is no variable {label!r}.{suggest(str(label), columns)}")
        if not (isinstance(marker, Real) and abs(marker) < 1e38):
            raise OptionError(f"The marker for {label!r} must be a finite number, not {marker!r}.")
    return {columns[label]: marker for label, marker in missing.items()}


def _kept_trees(
    learner: Learner, n_outputs: int, rounds: int | None
) -> tuple[list[Tree], list[float]]:
    """Return trees and their weights, with the outputs taking turns."""
    booster = learner.gradient_booster
    forest = (booster.gbtree or booster).model
    weights = booster.weight_drop or [1.0] * len(forest.trees)
    each = len(forest.trees) // n_outputs
    if not forest.trees:
        raise WeightFileError("it has no trees")
    if any(tree.tree_param.size_leaf_vector > 1 for tree in forest.trees):
        raise WeightFileError("its leaves are vectors (multi_strategy='multi_output_tree')")
    if any(any(tree.split_type) for tree in forest.trees):
        raise WeightFileError("it has categorical splits. Train on numbers or one-hot columns")
    if not len(weights) == len(forest.trees) == len(forest.tree_info):
        raise ValueError("its lists of trees, their outputs and their weights differ in length")
    if sorted(forest.tree_info) != [k for k in range(n_outputs) for _ in range(each)]:
        raise ValueError(f"its trees do not serve {n_outputs} output(s) alike")

    best, limit = learner.attributes.best_iteration, learner.attributes.best_ntree_limit
    per_round = forest.gbtree_model_param.num_parallel_tree
    if per_round is None:  # older files have only this trace of it
        if best is not None and limit is None and rounds is None:
            raise OptionError(
                f"Training stopped early, but this XGBoost did not record the trees of a round. "
                f"Give rounds={best + 1} times num_parallel_tree, or rounds={each} for all."
            )
        per_round = limit // (best + 1) if limit and best is not None and best >= 0 else 1
    if per_round < 1 or each % per_round or (best or 0) < 0:
        raise ValueError("its num_parallel_tree or best_iteration does not fit its trees")
    kept = _rounds(each // per_round, best, rounds) * per_round
    order = np.argsort(forest.tree_info, kind="stable").reshape(n_outputs, each)[:, :kept].T.ravel()
    return [forest.trees[t] for t in order], [weights[t] for t in order]


def _rounds(stored: int, best: int | None, asked: int | None) -> int:
    if asked is not None:
        if not (isinstance(asked, Integral) and 1 <= asked <= stored):
            raise OptionError(f"The file has {stored} rounds, so rounds cannot be {asked!r}.")
        return asked
    if best is None or best + 1 >= stored:
        return stored
    warn(
        f"Training stopped early, so the best {best + 1} of {stored} rounds are kept, as in "
        f"XGBClassifier and XGBRegressor. Booster.predict uses all: for that, give rounds={stored}."
    )
    return best + 1


def _offsets(document: Document, n_outputs: int) -> Float64s:
    """Return base_score as a margin. Only a logistic model stores it as anything else."""
    learner = document.learner
    scores = np.array(learner.learner_model_param.base_score.strip("[]").split(","), np.float32)
    if len(scores) not in (1, n_outputs):
        raise ValueError(f"it has {len(scores)} base scores for {n_outputs} output(s)")
    objective = learner.objective.name
    is_old_raw = objective == "binary:logitraw" and document.version < (1, 3, 1)
    if _LINKS[objective] == "tanh" or is_old_raw:
        scores = -np.log(1 / scores - 1)  # in float32, as XGBoost does
    return np.full(n_outputs, scores, np.float64)


def _warn_of_missing_values(trees: Sequence[Tree], variables: Sequence[Variable]) -> None:
    """A variable that is never missing in training has the same default side in every node."""
    sides = {
        (variable, side)
        for tree in trees
        for variable, side, left in zip(
            tree.split_indices, tree.default_left, tree.left_children, strict=True
        )
        if left != -1
    }
    if labels := [v.label for j, v in enumerate(variables) if {(j, True), (j, False)} <= sides]:
        warn(
            f"XGBoost has learnt where to send missing values of {', '.join(labels)}. Here NaN "
            "scores NaN, and a marker is a number like any other. For XGBoost's scores, name the "
            f"markers, as in missing={{{labels[0]!r}: -999}}; if there are none, give missing={{}}."
            f" To pytmva convert, give --missing {labels[0]!r} -999 or --no-missing."
        )
