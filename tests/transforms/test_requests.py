import pytest

from pytmva.errors import OptionError
from pytmva.transforms.requests import parse_chain

LABELS = ["pt", "a+b", "max(a,b)", "n_jets"]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("None", ""),
        ("", ""),
        ("I,Ident+Identity", ""),
        ("G+D+N", "GDN"),
        ("D, G", "DG"),
        ("Norm,Normalize,Normalise,Scale,ScaleNorm", "NNNSS"),
        ("Deco+Decorrelate+PCA+P+Gauss+Uniform+U", "DDPPGUU"),
    ],
)
def test_steps_chain_from_left_to_right(text, kinds):
    assert "".join(request.kind for request in parse_chain(text)) == kinds


@pytest.mark.parametrize(
    ("text", "class_name", "columns"),
    [
        ("D_Signal", "Signal", (0, 1, 2, 3)),
        ("D_AllClasses()", None, (0, 1, 2, 3)),
        ("N(_V_,_T_)", None, (0, 1, 2, 3)),
        ("G(_V2_,_V0_,pt)", None, (0, 2)),
        ("G_t_tbar(max(a, b),a+b)", "t_tbar", (1, 2)),
        ("U(n_jets)_Background", "Background", (3,)),
    ],
)
def test_a_step_names_a_class_and_variables(text, class_name, columns):
    (request,) = parse_chain(text)
    assert (request.class_name, request.columns(LABELS)) == (class_name, columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("D;P;G;N", r"write VarTransform=D\+P\+G\+N"),
        ("gauss", "Did you mean 'Gauss'"),
        ("N(pt", "unbalanced"),
        ("N)pt(", "unbalanced"),
        ("N(_S0_)", "spectators"),
        ("N(pt,_REARRANGE_)", "reorder"),
        ("N(njets)", "Did you mean 'n_jets'"),
        ("N(_V4_)", "not among the 4 variables"),
        ("N(_T_)", "selects no variable"),
        ("N," * 101, "limit is 100"),
    ],
)
def test_a_bad_request_says_what_is_wrong(text, message):
    with pytest.raises(OptionError, match=message):
        parse_chain(text)[0].columns(LABELS)
