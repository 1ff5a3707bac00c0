"""The figures that suit each task."""

import numpy as np

from pytmva._arrays import Float64s
from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.evaluation.classification import Evaluation, Performance, Scored
from pytmva.evaluation.dependence import Dependence
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.multiclass import MulticlassEvaluation, MulticlassPerformance
from pytmva.evaluation.regression import RegressionEvaluation, RegressionPerformance
from pytmva.evaluation.separation import separations
from pytmva.evaluation.working_points import working_point_curve
from pytmva.methods.base import Ranking
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes

AnyPerformance = Performance | MulticlassPerformance | RegressionPerformance
AnyEvaluation = Evaluation | MulticlassEvaluation | RegressionEvaluation


def performance_of(
    data: TrainingData, sample: Sample, outputs: Float64s, model: Model | None = None
) -> AnyPerformance:
    """Return the figures of finite outputs for any sample. Each kind has a `merit`.

    Only Cuts needs its `model`, since its working points are not cuts on its outputs.
    """
    if data.task == "Regression":
        return RegressionPerformance.of(data, sample, outputs)
    if data.task == "Multiclass":
        return MulticlassPerformance.of(data, sample, outputs)
    return _of_two_classes(data, sample, outputs, model)


def evaluation_of(
    dataset: Dataset, test: Float64s, training: Float64s, model: Model | None = None
) -> AnyEvaluation:
    """Return the figures of the outputs for the test and the training sample."""
    data = dataset.data
    both = (dataset.test, test), (data.training, training)
    if data.task == "Regression":
        return RegressionEvaluation(*(RegressionPerformance.of(data, *each) for each in both))
    if data.task == "Multiclass":  # NormMode must not make the two samples' figures differ
        mixed = (MulticlassPerformance.of(data, *each, dataset.test) for each in both)
        return MulticlassEvaluation(*mixed)
    return Evaluation.of(*(_of_two_classes(data, *each, model) for each in both))


def inputs_of(data: TrainingData, transformations: str, bins: int) -> Inputs:
    return Inputs.of(data, transformations, bins)


def ranking_of(data: TrainingData) -> Ranking:
    """Return what each variable says by itself of the class or the targets, in training."""
    sample = data.training
    if data.task == "Regression":
        measure = Dependence(sample.weights)
        targets = [measure.binned(column) for column in sample.targets.T]
        each = map(measure.binned, sample.values.T)
        found = [[measure.mutual_information(x, y) for y in targets] for x in each]
        return Ranking("mutual information", np.mean(found, axis=1))
    signals = range(data.n_outputs) if data.task == "Multiclass" else [data.signal_class]
    scores = [separations(sample.values, sample.classes == c, sample.weights) for c in signals]
    return Ranking("separation", np.mean(scores, axis=0))


def _of_two_classes(
    data: TrainingData, sample: Sample, scores: Float64s, model: Model | None
) -> Performance:
    found = Performance.of(Scored(scores, sample.classes == data.signal_class, sample.weights))
    if model and isinstance(model.predictor, Boxes):
        return found.with_curve(working_point_curve(model, sample, data.signal_class))
    return found
