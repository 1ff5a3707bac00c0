"""The figures that suit each task."""

from pytmva._arrays import Float64s
from pytmva._threads import parallel_map
from pytmva.data.sample import Dataset, Sample, Task, TrainingData
from pytmva.evaluation.classification import Evaluation, Performance, Scored
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.inputs_by_task import (
    ClassificationInputs,
    MulticlassInputs,
    RegressionInputs,
)
from pytmva.evaluation.multiclass import MulticlassEvaluation, MulticlassPerformance
from pytmva.evaluation.regression import RegressionEvaluation, RegressionPerformance
from pytmva.evaluation.working_points import working_point_curve
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes

_INPUTS: dict[Task, type[Inputs]] = {
    "Classification": ClassificationInputs,
    "Multiclass": MulticlassInputs,
    "Regression": RegressionInputs,
}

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
    return Evaluation(*parallel_map(lambda each: _of_two_classes(data, *each, model), both))


def inputs_of(data: TrainingData, transformations: str, bins: int) -> Inputs:
    return _INPUTS[data.task].of(data, transformations, bins)


def _of_two_classes(
    data: TrainingData, sample: Sample, scores: Float64s, model: Model | None
) -> Performance:
    found = Performance.of(Scored(scores, sample.classes == data.signal_class, sample.weights))
    if model and isinstance(model.predictor, Boxes):
        return found.with_curve(working_point_curve(model, sample, data.signal_class))
    return found
