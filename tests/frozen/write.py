"""`python -m tests.frozen.write NAME...` adds weight files, each with its scores, to files/.

Users keep such files for years, so one that exists is never written again.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import pytmva
from pytmva import weights
from pytmva.data.variables import Variable
from pytmva.predictors.forest import Preselection
from pytmva.predictors.linear import Linear
from pytmva.predictors.marginals import Marginal, Marginals
from pytmva.predictors.network import Network
from pytmva.predictors.precise_network import PreciseNetwork
from pytmva.transforms.chain import Chain
from pytmva.transforms.steps import Cumulative, Flatten, Normalize
from tests.forests import model_of, random_forest
from tests.networks import FUNCTIONS, random_network
from tests.training import gaussians

FILES = Path(__file__).parent / "files"
SMALL_FOREST = "BoostType=Grad:NTrees=3:MaxDepth=2"


def tree_of(values):
    """The variables x0 to x2, and the spectator `event`."""
    return {f"x{j}": values[:, j] for j in range(3)} | {"event": 2**40 + np.arange(len(values))}


def results(model):
    """Return a row for each of the frozen events: its outputs, and what a calibration adds."""
    tree = tree_of(np.loadtxt(FILES / "events.txt", np.float32))
    calls = [model.predict, *([model.probability, model.rarity] if model.calibration else [])]
    return np.column_stack([call(tree) for call in calls])


def loader_for(task):
    (x, is_signal), loader = gaussians(240), pytmva.DataLoader("dataset")
    for name in "x0", "x1", "x2":
        loader.AddVariable(name)
    loader.AddSpectator("event")
    if task == "Regression":
        loader.AddTarget("t := 10 * x0 + x1 * x2")
        loader.AddRegressionTree(tree_of(x))
    else:
        loader.AddSignalTree(tree_of(x[is_signal]))
        loader.AddBackgroundTree(tree_of(x[~is_signal]))
    if task == "Multiclass":
        loader.AddTree(tree_of(1 - x[is_signal]), "Other")
    return loader


def trained(kind, options="", task="Classification", regions=(), calibrated=False):
    factory = pytmva.Factory("job", "Silent:!ModelPersistence")
    method = factory.BookMethod(loader_for(task), kind, kind, options)
    for region in regions:
        method.AddMethod(*region)
    factory.TrainAllMethods()
    return method.model if calibrated else replace(method.model, calibration=None)


def folds(options, split):
    settings = "Silent:!ModelPersistence:!Report:NumFolds=2"
    job = pytmva.CrossValidation("job", loader_for("Classification"), settings, SplitExpr=split)
    method = job.BookMethod("Fisher", "Fisher", options)
    job.Evaluate()
    return replace(method.model, calibration=None)


def forest(link, **more):
    return model_of(random_forest(0, 4, 3, n_inputs=3, link=link, **more))


def every_activation():
    """The step comes first, where rounding cannot move a value across it."""
    layers = [random_network([3, 3, 1], name, seed=len(name)).layers[0] for name in FUNCTIONS]
    return model_of(Network(3, tuple(reversed(layers)), "identity"))


def interpolated_marginals():
    heights = np.random.default_rng(0).uniform(0.1, 1, (3, 2, 6))
    pairs = [tuple(Marginal(np.array([-2.0, 3.0]), h, True) for h in pair) for pair in heights]
    return model_of(Marginals(3, (Chain(3, ()), Chain(3, ())), tuple(pairs), logit=True))


def steps_from_xml():
    """The forms of transformation that only TMVA's files have."""
    cumulative = Cumulative(np.linspace(-3, 3, 5), np.float32([0.1, 0.3, 0.8, 0.95]), True)
    scaling = Normalize((0,), np.float32([-2]), np.float32([4]), shifts=False)
    return model_of(
        Linear(3, np.array([[1, 0.5, 0.2]]), np.zeros(1)),
        transforms=Chain(3, (scaling, Flatten((1,), (cumulative,), gaussian=True))),
        targets=(Variable.parse("t"),),
        target_transforms=Chain(1, (Normalize((0,), np.float32([10]), np.float32([30])),)),
    )


MODELS = {
    "boxes": partial(trained, "Cuts"),
    "calibration": partial(trained, "Fisher", calibrated=True),
    "chi_squares": partial(trained, "HMatrix", "VarTransform=D"),
    "ensemble": partial(
        trained, "BNN", "HiddenLayers=2:NChains=2:NNetworks=4:ChainLength=40:VarTransform=None"
    ),
    "forest_mean": partial(trained, "BDT", "BoostType=AdaBoost:NTrees=3:MaxDepth=2"),
    "forest_median": partial(forest, "median"),
    "forest_planes": partial(
        forest, "sum", n_planes=2, preselections=(Preselection(1, -1.0, None, 5.0),)
    ),
    "forest_softmax": partial(forest, "softmax", n_outputs=3),
    "forest_tanh": partial(trained, "BDT", SMALL_FOREST),
    "kernel_density": partial(trained, "KDE", "VarTransform=None:Adaptive:Reflect"),
    "linear_tmva_steps": steps_from_xml,
    "linear_mixed": partial(trained, "LD", "VarTransform=N,D,P"),
    "linear_flattened": partial(trained, "LD", "VarTransform=U(x0),G(x1)"),
    "marginals": partial(trained, "Likelihood", "PDFInterpol=Spline0:Nbins=5"),
    "marginals_interpolated": interpolated_marginals,
    "mixture_density": partial(trained, "Mixture", "NComponents=2:VarTransform=None"),
    "neighbours": partial(trained, "KNN", "nkNN=5:VarTransform=None"),
    "network_activations": every_activation,
    "network_precise": lambda: model_of(
        PreciseNetwork(3, random_network([3, 4, 1], "tanh").layers, "identity")
    ),
    "network_sigmoid": partial(trained, "MLP", "HiddenLayers=4:NCycles=20:VarTransform=N"),
    "network_softmax": lambda: model_of(random_network([3, 4, 3], "relu", "softmax")),
    "range_search": partial(trained, "PDERS", "VarTransform=None"),
    "support_vectors": partial(trained, "SVM", "C=1:Gamma=0.3:VarTransform=None"),
}
"""Those above were written by version 0.1.0, and those below by the version that brought them."""

MODELS |= {
    **{
        f"blend_{vote}": partial(trained, "Fisher", f"Boost_Num=3:Boost_Transform={vote}")
        for vote in ("linear", "step", "log", "gauss")
    },
    "choice_of_folds": partial(folds, "Boost_Num=2", "int([event])%int([NumFolds])"),
    "choice_of_regions": partial(
        trained,
        "Category",
        regions=[
            ("x2>0 && event%3!=0", "x1:x0", "LD", "first", "VarTransform=N"),
            ("x2<=0 || event%3==0", "x0:x1:x2", "BDT", "second", SMALL_FOREST),
        ],
    ),
    "density_shares": partial(trained, "Mixture", "NComponents=1:VarTransform=None", "Multiclass"),
    "foam": partial(trained, "PDEFoam", "Nmin=20:Kernel=Gauss"),
    "foam_shares": partial(trained, "PDEFoam", "Nmin=40:Kernel=LinNeighbors", "Multiclass"),
    "foam_vote": partial(trained, "PDEFoam", "Nmin=20:Kernel=Gauss:UseYesNoCell"),
    "forest_shares": partial(trained, "PDEFoam", "Nmin=40:Kernel=None", "Multiclass"),
    "function": partial(trained, "FDA", "Formula=(0)+(1)*x0+(2)*tanh(x1*x2)"),
    "function_softmax": partial(trained, "FDA", "", "Multiclass"),
    "neighbours_classes": partial(trained, "KNN", "nkNN=5:VarTransform=None", "Multiclass"),
    "neighbours_targets": partial(trained, "KNN", "nkNN=5:VarTransform=None", "Regression"),
    "range_search_targets": partial(trained, "PDERS", "VarTransform=None", "Regression"),
    "rules": partial(trained, "RuleFit", "nTrees=3"),
    "support_vectors_targets": partial(
        trained, "SVM", "C=1:Gamma=0.3:Epsilon=0.3:VarTransform=None", "Regression"
    ),
}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        if (path := FILES / f"{name}.npz").exists():
            sys.exit(f"{path} exists, and has to stay as it is.")
        weights.save(MODELS[name](), path)
        np.savetxt(path.with_suffix(".txt"), results(pytmva.load(path)), "%.17g")
