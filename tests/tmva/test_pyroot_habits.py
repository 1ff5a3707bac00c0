"""What scripts that were written for PyROOT do with keywords and canvases."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from pytmva import CrossValidation, Factory, tune
from pytmva.errors import OptionError
from tests.jobs import events, loader_of, trained


@pytest.fixture
def loader():
    return loader_of(events(True, 400), events(False, 400), ["x", "y"], ["other"])


def test_the_keyword_none_keeps_the_weights(loader):
    loader.PrepareTrainingAndTestTree("", SplitMode="Block", NormMode=None)
    sample = loader.dataset().data.training
    np.testing.assert_array_equal(sample.weights[sample.classes == 0], events(True, 400)["w"][:200])


def test_the_keyword_none_turns_a_default_transformation_off(loader):
    factory = Factory("job", "Silent:!ModelPersistence")
    plain = factory.BookMethod(loader, "HMatrix", "Plain", VarTransform=None)
    usual = factory.BookMethod(loader, "HMatrix", "Usual")
    factory.TrainAllMethods()
    assert usual.model.transforms
    assert not plain.model.transforms


def test_tuning_takes_the_keyword_none_likewise(loader):
    def merit(*text, **keywords):
        return tune(loader, "KNN", {"nkNN": [9]}, *text, **keywords).best

    assert merit(VarTransform=None).merit == merit("VarTransform=None").merit != merit().merit


def test_further_options_may_follow_a_listed_value(loader):
    factory, text = Factory("job", "Silent"), "Spline2:NSmoothSig[0]=20:NSmooth=1"
    by_keyword = factory.BookMethod(loader, "Likelihood", "A", PDFInterpol=text)
    by_text = factory.BookMethod(loader, "Likelihood", "B", f"PDFInterpol={text}")
    assert by_keyword.booked_options == by_text.booked_options
    with pytest.raises(OptionError, match="no option 'Smooth'"):
        factory.BookMethod(loader, "Likelihood", "C", PDFInterpol="Spline2:Smooth=1")


def test_a_keyword_of_free_text_keeps_its_colons(loader):
    split = "[other] > 0 ? 1 : 0"
    assert CrossValidation("job", loader, SplitExpr=split).GetSplitExpr() == split


def test_all_roc_curves_can_be_drawn_and_saved():
    canvas = trained().GetROCCurve("dataset")
    axes = canvas.Draw()
    plt.close(axes.figure)
    legend = [text.get_text() for text in axes.get_legend().get_texts()]
    assert legend == [f"{title} ({canvas[title].area():.3f})" for title in ("Fisher", "BDT")]
    canvas.SaveAs("roc.png")
    assert plt.imread("roc.png").std() > 0.05


def test_an_optimisers_constants_may_be_spelt_out_but_not_changed(loader):
    factory = Factory("job", "Silent:!ModelPersistence")
    options = "Layout=TANH|4,LINEAR:TrainingStrategy=MaxEpochs=2"
    plain = factory.BookMethod(loader, "DL", "Plain", options)
    spelt = factory.BookMethod(loader, "DL", "Spelt", f"{options},ADAM_beta1=0.9,ADAM_eps=1.E-7")
    factory.TrainAllMethods()
    np.testing.assert_array_equal(spelt.scores.test, plain.scores.test)
    with pytest.raises(OptionError, match=r"ADAM_beta1 cannot be '0\.8'.*at least 0\.9"):
        factory.BookMethod(loader, "DL", "Other", f"{options},ADAM_beta1=0.8")
