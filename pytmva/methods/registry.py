"""The methods that can be booked, by the names that TMVA gives them."""

from pytmva.methods.base import Method
from pytmva.methods.bdt import BDT
from pytmva.methods.bnn import BNN
from pytmva.methods.category import CATEGORY
from pytmva.methods.cuts import CUTS
from pytmva.methods.decision_tree import DECISION_TREE
from pytmva.methods.dl import DL, DNN
from pytmva.methods.fda import FDA
from pytmva.methods.fisher import FISHER
from pytmva.methods.hmatrix import HMATRIX
from pytmva.methods.kde import KDE
from pytmva.methods.knn import KNN
from pytmva.methods.ld import LD
from pytmva.methods.likelihood import LIKELIHOOD
from pytmva.methods.mixture import MIXTURE
from pytmva.methods.mlp import CF_MLP_ANN, MLP, TMLP_ANN
from pytmva.methods.pdefoam import PDE_FOAM
from pytmva.methods.pders import PDERS
from pytmva.methods.perceptron import PERCEPTRON
from pytmva.methods.random_forest import RANDOM_FOREST
from pytmva.methods.rulefit import RULE_FIT
from pytmva.methods.svm import SVM

METHODS: dict[str, Method] = {
    "BDT": BDT,
    "BNN": BNN,
    "Category": CATEGORY,
    "CFMlpANN": CF_MLP_ANN,
    "Cuts": CUTS,
    "DL": DL,
    "DNN": DNN,
    "DT": DECISION_TREE,
    "FDA": FDA,
    "Fisher": FISHER,
    "HMatrix": HMATRIX,
    "KDE": KDE,
    "KNN": KNN,
    "LD": LD,
    "Likelihood": LIKELIHOOD,
    "MLP": MLP,
    "Mixture": MIXTURE,
    "PDEFoam": PDE_FOAM,
    "PDERS": PDERS,
    "Perceptron": PERCEPTRON,
    "RandomForest": RANDOM_FOREST,
    "RuleFit": RULE_FIT,
    "SVM": SVM,
    "TMlpANN": TMLP_ANN,
}
