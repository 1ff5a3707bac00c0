"""Views of a predictor's members, which a model scores as it would the predictor itself."""

from pytmva._arrays import Float32s, Float64s
from pytmva.predictors.base import Predictor


class Members(Predictor, frozen=True):
    """The outputs of each member in turn."""

    whole: Predictor

    @property
    def n_outputs(self) -> int:
        return self.whole.n_members * self.whole.n_outputs

    def score(self, values: Float32s, out: Float64s) -> None:
        out[:] = self.whole.score_members(values).reshape(out.shape)


class Spread(Predictor, frozen=True):
    """The standard deviation of the members' scores."""

    whole: Predictor

    @property
    def n_outputs(self) -> int:
        return self.whole.n_outputs

    def score(self, values: Float32s, out: Float64s) -> None:
        out[:] = self.whole.score_members(values).std(axis=1).reshape(out.shape)
