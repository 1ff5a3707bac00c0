from functools import partial

import pytest

from pytmva.methods.base import Booking
from pytmva.methods.registry import METHODS
from pytmva.selection.usual_spaces import usual_space
from pytmva.tmva.option_strings import split_options
from pytmva.tmva.tuning import _read
from tests.choosing import loader_for

NOTHING_TO_TUNE = {"Category", "FDA", "Fisher", "HMatrix", "LD", "Perceptron"}


def space_of(kind, options="", tmva_defaults=False):
    given, read = dict(split_options(options)), partial(_read, kind, tmva_defaults)
    booking = Booking(kind, METHODS[kind], kind, read(given))
    return usual_space(booking, given, read, loader_for().dataset().data)


@pytest.mark.parametrize("tmva_defaults", [False, True])
@pytest.mark.parametrize("kind", sorted(METHODS.keys() - NOTHING_TO_TUNE))
def test_each_method_has_a_space_whose_ends_it_accepts(kind, tmva_defaults):
    assert space_of(kind, "", tmva_defaults).ranges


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
