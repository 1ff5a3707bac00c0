"""The methods that can be booked, by the names that TMVA gives them."""

from pytmva.methods.base import Method
from pytmva.methods.bdt import BDT
from pytmva.methods.cuts import CUTS
from pytmva.methods.decision_tree import DECISION_TREE
from pytmva.methods.fisher import FISHER
from pytmva.methods.hmatrix import HMATRIX
from pytmva.methods.ld import LD
from pytmva.methods.likelihood import LIKELIHOOD
from pytmva.methods.random_forest import RANDOM_FOREST
from pytmva.methods.svm import SVM

METHODS: dict[str, Method] = {
    "BDT": BDT,
    "Cuts": CUTS,
    "DT": DECISION_TREE,
    "Fisher": FISHER,
    "HMatrix": HMATRIX,
    "LD": LD,
    "Likelihood": LIKELIHOOD,
    "RandomForest": RANDOM_FOREST,
    "SVM": SVM,
}
