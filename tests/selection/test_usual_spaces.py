from dataclasses import replace
from functools import partial

import pytest

from pytmva.methods.base import Booking
from pytmva.methods.registry import METHODS
from pytmva.selection.spaces import in_effect
from pytmva.selection.usual_spaces import usual_space
from pytmva.tmva.option_strings import split_options
from pytmva.tmva.tuning import _read
from tests.choosing import loader_for

NOTHING_TO_TUNE = {"Category", "FDA", "Fisher", "HMatrix", "LD", "Perceptron"}


def space_of(kind, options="", tmva_defaults=False, task="Classification"):
    given, read = dict(split_options(options)), partial(_read, kind, tmva_defaults)
    booking = Booking(kind, METHODS[kind], kind, read(given))
    return usual_space(booking, given, read, replace(loader_for(task).dataset().data, task=task))


@pytest.mark.parametrize("tmva_defaults", [False, True])
@pytest.mark.parametrize("kind", sorted(METHODS.keys() - NOTHING_TO_TUNE))
def test_a_trial_differs_from_the_booking_only_in_what_is_tuned(kind, tmva_defaults):
    for task in METHODS[kind].tasks:
        space = space_of(kind, "", tmva_defaults, task)
        point = {
            n: r.choices[0] if hasattr(r, "choices") else r.low for n, r in space.ranges.items()
        }
        booked, tried = (in_effect(each, task) for each in (space.read({}), space.options(point)))
        assert tried.keys() >= point.keys() != set()
        assert {name for name in booked if tried.get(name) != booked[name]} <= point.keys()


@pytest.mark.parametrize(
    ("kind", "options", "tuned", "left"),
    [
        ("BDT", "", "Shrinkage BaggedSampleFraction", "NTrees AdaBoostBeta"),
        ("BDT", "maxdepth=3", "NTrees AdaBoostBeta", "MaxDepth Shrinkage BaggedSampleFraction"),
        ("BDT", "nEventsMin=20:NNodesMax=9", "NTrees", "MinNodeSize MaxDepth"),
        ("MLP", "TrainingMethod=BFGS", "HiddenLayers", "LearningRate Dropout WeightDecay"),
        ("SVM", "Kernel=Linear", "C", "Gamma"),
        ("PDERS", "Box", "VarTransform", "KernelEstimator"),
        ("KNN", "ScaleFrac=0", "nkNN", "VarTransform"),
    ],
)
def test_what_is_given_or_idle_is_left_out(kind, options, tuned, left):
    names = space_of(kind, options).ranges.keys()
    assert names >= set(tuned.split())
    assert not names & set(left.split())


@pytest.mark.parametrize(("task", "rates"), [("Multiclass", {"Shrinkage"}), ("Regression", set())])
def test_the_learning_rate_is_that_of_the_boosting_which_the_task_selects(task, rates):
    assert (
        space_of("BDT", "NTrees=30", task=task).ranges.keys() & {"Shrinkage", "AdaBoostBeta"}
        == rates
    )


@pytest.mark.parametrize(("options", "nodes"), [("", "SiLU"), ("NeuronType=sigmoid", "sigmoid")])
def test_tuning_the_layers_does_not_switch_their_nodes_to_tanh(options, nodes):
    assert space_of("MLP", options).options({"HiddenLayers": "32"}).neuron_type == nodes
