"""Options for one variable or class, such as `NSmoothSig[0]=20`."""

import pytest

from pytmva.errors import OptionError, PytmvaWarning
from pytmva.methods.cuts.options import CutsOptions
from pytmva.methods.likelihood.options import LikelihoodOptions
from pytmva.tmva.option_strings import format_options, parse_options


@pytest.mark.parametrize("text", ["varprop[1]=fmax:FSmart", "VarProp=FSmart:VarProp[1]=FMax"])
def test_an_index_overrides_the_common_value_in_any_order(text):
    options = parse_options(CutsOptions, text, {"CutRangeMin[2]": -2})
    assert [options.within(j).sides for j in range(3)] == ["FSmart", "FMax", "FSmart"]
    assert [options.within(j).range_low for j in range(3)] == [None, None, -2]


def test_scoped_options_are_printed_so_that_they_read_back():
    options = parse_options(LikelihoodOptions, "nsmoothsig[0]=20:NSmoothBkg=3:NSmooth=1")
    assert "NSmooth=1:NSmoothSig[0]=20:NSmoothBkg=3" in format_options(options)
    assert parse_options(LikelihoodOptions, format_options(options)) == options


@pytest.mark.parametrize(
    "text",
    ["Seed[0]=1", "VarPropSig[0]=FMin", "VarProp[-1]=FMin", "VarProp[]=FMin", "VarProp[0]=Up"],
)
def test_malformed_scopes_are_refused(text):
    with pytest.raises(OptionError, match=r"Seed|VarProp"):
        parse_options(CutsOptions, text)


def test_only_the_same_scope_counts_as_a_repeat():
    with pytest.warns(PytmvaWarning, match=r"VarProp\[0\] is given more than once") as caught:
        parse_options(CutsOptions, "VarProp[0]=FMin:VarProp[1]=FMin:VarProp[0]=FMax")
    assert len(caught) == 1
