from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva.errors import OptionError, PytmvaWarning
from pytmva.options import Options, option
from pytmva.tmva.option_strings import format_options, parse_options, split_options
from pytmva.tmva.split_strings import parse_split


@dataclass(frozen=True, kw_only=True)
class Example(Options):
    without_effect = ("BalanceDepth", "Monitor")

    trees: int = option("NTrees", 100, "", at_least=1, tmva=800)
    depth: int | None = option("MaxDepth", None, "", at_least=0)
    seed: int = option("Seed", 0, "")
    shrinkage: float = option("Shrinkage", 0.1, "", above=0, at_most=1)
    node_size: float = option("MinNodeSize", 5.0, "", above=0, below=50, percent=True)
    boost: Literal["AdaBoost", "Grad"] | None = option("BoostType", None, "")
    negative: Literal["Pray", "Ignore"] = option(
        "NegWeightTreatment", "Ignore", "", aliases={"IgnoreNegWeights": "Ignore"}
    )
    other: Literal["Hope", "Pray"] = option("Other", "Hope", "")
    flag: bool = option("Flag", False, "")
    layout: str = option("Layout", "N", "")
    least: int | None = option("nEventsMin", None, "", retired="Use MinNodeSize.")
    bins: int = option("Nbins", 0, "", inactive=True)
    chatty: bool = option("V", False, "", printing_only=True)


def parse(text, **keywords):
    return parse_options(Example, text, keywords)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("NTrees=2000::BoostType=Grad", {"trees": 2000, "boost": "Grad"}),
        (":NTrees=7:", {"trees": 7}),
        ("NTrees=  800:MinNodeSize=  2.5%", {"trees": 800, "node_size": 2.5}),
        ("NTrees =500: BoostType=Grad :\n !Flag", {"trees": 500, "boost": "Grad"}),
        ("Ntrees=400:boosttype=gRAD", {"trees": 400, "boost": "Grad"}),
        ("grad", {"boost": "Grad"}),
        ("Pray", {"negative": "Pray"}),
        ("NTrees=:Shrinkage=", {}),
        ("MinNodeSize=0.1", {"node_size": 0.1}),
        ("MinNodeSize=6", {"node_size": 6}),
        ("NTrees=1e1:Shrinkage=1.:MaxDepth=+2.0", {"trees": 10, "shrinkage": 1, "depth": 2}),
        ("Shrinkage=.5", {"shrinkage": 0.5}),
        ("Seed=9007199254740993", {"seed": 9007199254740993}),
        ("Layout=TANH|8,Rate=1e-3;N-1", {"layout": "TANH|8,Rate=1e-3;N-1"}),
        ("!Monitor", {}),
    ],
)
def test_strings_mean_what_people_intend(text, expected):
    assert parse(text) == Example(**expected)


@pytest.mark.parametrize("text", ["Flag", "fLAG", "Flag=T", "Flag=true", "Flag=1", "Flag=kTRUE"])
def test_true(text):
    assert parse(text).flag is True


@pytest.mark.parametrize("text", ["!Flag", "Flag=F", "Flag=False", "Flag=0", "Flag=kFALSE"])
def test_false(text):
    assert parse(text).flag is False


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NTree=7", "no option 'NTree'. Did you mean 'NTrees'"),
        ("Zzz", "The options are NTrees, MaxDepth"),
        ("BoostType=Gradient", "Did you mean 'Grad'"),
        ("BoostType=", "takes AdaBoost, Grad"),
        ("!Grad", "no option 'Grad'"),
        ("Flag=yes", "true or false"),
        ("!Flag=True", "both '!' and a value"),
        ("NTrees", "NTrees needs a value"),
        ("!Layout", "Layout needs a value"),
        ("NTrees=7.9", "a whole number"),
        ("NTrees=7,MaxDepth=2", "':' separates options"),
        ("Shrinkage=0,1", "Decimals take a point"),
        ("Shrinkage=nan", "cannot be 'nan'"),
        ("Shrinkage=10%", "cannot be '10%'"),
        ("NTrees=1_000", "cannot be"),
        ("NTrees=1e999", "cannot be"),
        ("NTrees=1e30", "cannot be"),
        ("NTrees=0", "at least 1"),
        ("Shrinkage=0", "above 0 and at most 1"),
        ("MinNodeSize=50%", "a percentage, above 0 and below 50"),
        ("Nbins=many", "a whole number"),
        ("=3", "no option ''"),
    ],
)
def test_mistakes_are_refused_with_their_cause(text, message):
    with pytest.raises(OptionError, match=message):
        parse(text)


def test_keywords_are_checked_like_text():
    given = {"ntrees": np.int64(3), "Flag": np.True_, "Shrinkage": 1, "MinNodeSize": "2%"}
    assert parse("", **given, MaxDepth=None) == Example(
        trees=3, flag=True, shrinkage=1, node_size=2
    )
    with pytest.raises(OptionError, match="whole number"):
        parse("", NTrees=2.5)
    with pytest.raises(OptionError, match="needs a value"):
        parse("", NTrees=True)


def test_the_last_of_a_repeated_option_wins_with_a_warning():
    with pytest.warns(PytmvaWarning, match="MaxDepth is given more than once"):
        assert parse("MaxDepth=3:maxdepth=4").depth == 4
    with pytest.warns(PytmvaWarning, match="more than once"):
        assert parse("MaxDepth=3", MaxDepth=5).depth == 5


def test_old_names_work_with_a_warning():
    with pytest.warns(PytmvaWarning, match="nEventsMin is retired. Use MinNodeSize"):
        assert parse("nEventsMin=200").least == 200
    with pytest.warns(PytmvaWarning, match="old name for NegWeightTreatment=Ignore"):
        assert parse("NegWeightTreatment=ignorenegweights").negative == "Ignore"


def test_options_without_effect_are_reported_together():
    with pytest.warns(PytmvaWarning) as caught:
        parse("balancedepth=6:Nbins=50:BalanceDepth=7")
    assert [str(warning.message) for warning in caught] == [
        "Accepted, but with no effect in pytmva: BalanceDepth, Nbins."
    ]


def test_tmva_defaults_yield_to_what_is_given():
    assert parse_options(Example, "", tmva_defaults=True) == Example(trees=800)
    assert parse_options(Example, "NTrees=100", tmva_defaults=True) == Example(trees=100)


def test_effective_options_hide_what_does_not_shape_the_result():
    effective = Example(least=3, bins=5, chatty=True, boost="Grad").effective()
    assert effective["BoostType"] == "Grad"
    assert not {"nEventsMin", "Nbins", "V", "MaxDepth"} & effective.keys()


def test_split_options():
    assert split_options(" A : !B::C = x=1 ") == [("A", True), ("B", False), ("C", "x=1")]


@given(
    st.builds(
        Example,
        trees=st.integers(1, 2**63 - 1),
        shrinkage=st.floats(0, 1, exclude_min=True),
        node_size=st.floats(0, 50, exclude_min=True, exclude_max=True),
        boost=st.sampled_from(["AdaBoost", "Grad", None]),
        flag=st.booleans(),
    )
)
def test_formatted_options_read_back_exactly(options):
    assert parse(format_options(options)) == options


@given(st.sampled_from(["NTrees", "MinNodeSize"]), st.text("0123456789+-.,eE%_ naif", min_size=1))
def test_a_number_is_read_whole_or_refused(name, text):
    try:
        value = parse(f"{name}={text}").effective()[name]
    except OptionError:
        return
    assert not text.strip() or value == pytest.approx(float(text.strip().removesuffix("%")))


def test_a_split_option_is_named_with_its_class():
    with pytest.warns(PytmvaWarning, match="nTest_Regression is given more than once"):
        split = parse_split([("nTest_Regression", 1), ("NTEST_regression", 2)])
    assert split.requests["Regression"].test == 2
    with pytest.raises(OptionError, match="nTrain_Signal cannot be '-5'"):
        parse_split([("nTrain_Signal", -5)])
