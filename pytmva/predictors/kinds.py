"""The predictors that a weight file can hold."""

from pytmva.predictors.boxes import Boxes
from pytmva.predictors.chi_squares import ChiSquares
from pytmva.predictors.density_ratio import DensityRatio
from pytmva.predictors.ensemble import Ensemble
from pytmva.predictors.foam import Foam
from pytmva.predictors.forest import Forest
from pytmva.predictors.function import Function
from pytmva.predictors.linear import Linear
from pytmva.predictors.marginals import Marginals
from pytmva.predictors.neighbours import Neighbours
from pytmva.predictors.network import Network
from pytmva.predictors.precise_network import PreciseNetwork
from pytmva.predictors.range_search import RangeSearch
from pytmva.predictors.rules import Rules
from pytmva.predictors.support_vectors import SupportVectors

AnyPredictor = (
    Boxes
    | ChiSquares
    | DensityRatio
    | Ensemble
    | Foam
    | Forest
    | Function
    | Linear
    | Marginals
    | Neighbours
    | Network
    | PreciseNetwork
    | RangeSearch
    | Rules
    | SupportVectors
)
