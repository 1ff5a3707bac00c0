"""A foam with no kernel is a tree, which TMVA can score as a BDT."""

from pytmva.model import Model
from pytmva.predictors.foam import Foam
from pytmva.tmva.xml.base import NotExactError, Written
from pytmva.tmva.xml.forest import write_forest


def write_foam(model: Model) -> Written:
    if isinstance(model.predictor, Foam) or model.predictor.n_outputs > 1:
        raise NotExactError("only a foam with Kernel=None and one output can be written as a BDT")
    return write_forest(model)
