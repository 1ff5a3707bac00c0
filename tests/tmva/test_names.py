import pytest

from pytmva.errors import PytmvaWarning
from pytmva.tmva.names import branch_name, distinct


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("a*b/c", "a_T_b_D_c"),
        ("a+b-c", "a_P_b_M_c"),
        ("Jet_pt[0]", "Jet_pt_0_"),
        ("TMath::Abs(a)", "TMath_Abs_a_"),
        ("abs(z)*2", "abs_z__T_2"),
        ("pow(a,2)", "pow_a,2_"),
        ("a>0?@b.c:1", "a_0_@b.c:1"),
    ],
)
def test_branch_names_are_tmvas(label, name):
    assert branch_name(label) == name


def test_a_new_name_takes_none_that_is_in_use():
    with pytest.warns(PytmvaWarning, match="would be named 'a'"):
        assert distinct(["a", "a", "a_2", "a"]) == ["a", "a_3", "a_2", "a_4"]
