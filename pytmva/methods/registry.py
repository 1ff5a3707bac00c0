"""The methods that can be booked, by the names that TMVA gives them."""

from pytmva.methods.base import Method
from pytmva.methods.bdt import BDT
from pytmva.methods.decision_tree import DECISION_TREE
from pytmva.methods.dl import DL, DNN
from pytmva.methods.fisher import FISHER
from pytmva.methods.kde import KDE
from pytmva.methods.knn import KNN
from pytmva.methods.ld import LD
from pytmva.methods.mixture import MIXTURE
from pytmva.methods.mlp import CF_MLP_ANN, MLP, TMLP_ANN
from pytmva.methods.pders import PDERS
from pytmva.methods.perceptron import PERCEPTRON
from pytmva.methods.random_forest import RANDOM_FOREST

METHODS: dict[str, Method] = {
    "BDT": BDT,
    "CFMlpANN": CF_MLP_ANN,
    "DL": DL,
    "DNN": DNN,
    "DT": DECISION_TREE,
    "Fisher": FISHER,
    "KDE": KDE,
    "KNN": KNN,
    "LD": LD,
    "Mixture": MIXTURE,
    "PDERS": PDERS,
    "MLP": MLP,
    "Perceptron": PERCEPTRON,
    "RandomForest": RANDOM_FOREST,
    "TMlpANN": TMLP_ANN,
}
