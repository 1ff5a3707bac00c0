"""What formulas evaluate to, on small tables whose answers can be read off."""

import copy
import math
import pickle
import subprocess
import sys

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva.data.chunk import Chunk
from pytmva.data.formula import Formula
from pytmva.errors import FormulaError

NAN = math.nan
BIG = 2**63 + 1025

TABLE = {
    "x": np.array([-2.5, 0.0, 4.0], np.float32),
    "n": np.array([2, 0, 3], np.uint32),
    "event": np.array([BIG, 7, 2**53 + 1], np.uint64),
    "stamp": np.array([-(2**53) - 1, 5, 2**62 + 1], np.int64),
    "pt": ak.Array([[50.0, 20.0], [], [10.0, 60.0, 30.0]]),
    "link": ak.Array([[1, -1, 0], [0], [2]]),
    "cov": np.arange(18).reshape(3, 2, 3),
    "hits": ak.Array([[[1, 2], [3]], [], [[], [4, 5, 6], [7]]]),
    "p": ak.to_regular(ak.Array([[[1, 2], [3, 4]], [], [[5, 6]]]), axis=2),
    "Jet.PT": ak.Array([[9.0], [], [8.0, 7.0]]),
    "pi.mass": np.array([1, 2, 3]),
}
CHUNK = Chunk(TABLE, 3, 0, 3)


def check(text, expected):
    np.testing.assert_equal(Formula(text).evaluate(TABLE).tolist(), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7/2", 3.5),
        ("010 + 0x1e+2 + 0b11", 45),
        ("1.f + 2L + 3u + 4ULL + .5 + 1.E+2", 110.5),
        ("0.1f", float(np.float32(0.1))),
        ("true + kTRUE + false - -true", 3),
        ("M_PI - pi + TMath :: Pi ( )", math.pi),
        ("2^3^2", 64),
        ("-2**2", -4),
        ("2^-2*4", 1),
        ("!0+1", 2),
        ("+3 - +1", 2),
        ("~5", -6),
        ("7 & ~2", 5),
        ("-7%4", -3),
        ("7.9 % -4.9", 3),
        ("-8>>1", -4),
        ("2*17%10", 4),
        ("6&4==4", 0),
        ("1 and not 0 or 0", 1),
        ("0?1:0?2:3", 3),
        ("1?0?5:6:7", 6),
        ("TMath::QuietNaN() && 1", 1),
        ("std::sqrt(9) + std::max(1, 2) + std::abs(-1)", 6),
        ("round(2.5) - round(-0.5) + round(0.49999999999999994)", 4),
        ("TMath::Nint(2.5)", 2),
        ("TVector2::Phi_mpi_pi(pi)", -math.pi),
        ("exp(701) / exp(700) + exp(-701)", 1),
        ("(int)2.7 * 2", 4),
        ("(int)-2.7 + Int_t(2.7) + (long long)2.7 + static_cast<int>(2.7)", 4),
        ("(unsigned char)257 + (short)65535 + (bool)0.2", 1),
        ("(unsignedint)-1", 2**32 - 1),
        ("(float)0.1 + float(0.1) - 2*0.1f + (double)1/2", 0.5),
    ],
)
def test_constant_expressions(text, expected):
    check(text, [expected] * 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n-3", [-1, -3, 0]),
        ("n > -1", [1, 1, 1]),
        ("x > 3.9999999999", [0, 0, 1]),
        ("pi.mass", [1, 2, 3]),
        ("pt[1]", [20, NAN, 60]),
        ("pt.at(2) > 0", [NAN, NAN, 1]),
        ("pt[99999999999999999999]", [NAN] * 3),
        ("pt.size() + 10*@link.size() + 100*pt.empty()", [32, 110, 13]),
        ("Jet[0].PT + Jet->PT[0]", [18, NAN, 16]),
        ("pt[n-1] > 25", [0, NAN, 1]),
        ("pt[link]", [[20, NAN, 50], [NAN], [30]]),
        ("pt[link[1]]", [NAN, NAN, NAN]),
        ("pt + link", [[51, 19], [], [12]]),
        ("pt * link[1]", [[-50, -20], [], []]),
        ("pt - pt[Iteration$+1]", [[30, NAN], [], [-50, 30, NAN]]),
        ("pt*0 + Length$", [[2, 2], [], [3, 3, 3]]),
        ("cov[1][2] + cov[0][n>2]", [5, 17, 30]),
        ("cov[][1]", [[1, 4], [7, 10], [13, 16]]),
        ("cov + pt", [[50, 51, 52, 23, 24, 25], [], [22, 23, 24, 75, 76, 77]]),
        ("hits + pt", [[51, 52, 23], [], [64, 65, 66, 37]]),
        ("hits[][1]", [[2], [], [5]]),
        ("hits[0][0]", [1, NAN, NAN]),
        ("hits[link]", [[3, 1, 2], [], [7]]),
        ("hits[link][0]", [[3, NAN, 1], [NAN], [7]]),
        ("hits[].size()", [[2, 1], [], [0, 3, 1]]),
        ("hits.at(1).size()", [1, NAN, 3]),
        ("p[][1]", [[2, 4], [], [6]]),
        ("p[1][0]", [3, NAN, NAN]),
        ("Sum$(pt > Sum$(pt)/Length$(pt))", [1, 0, 1]),
        ("Sum$(pt*link[1])", [-70, 0, 0]),
        ("Max$(-pt)", [-20, 0, -10]),
        ("MinIf$(pt, pt > 55)", [0, 0, 60]),
        ("Alt$(pt, -1)", [50, -1, 10]),
        ("Alt$(pt[2], Alt$(pt[1], -1))", [20, -1, 30]),
        ("Alt$(pt[2], pt[1])", [20, NAN, 30]),
        ("Alt$(pt[n-1], -1)", [20, NAN, 30]),
        ("pt + Alt$(link, 100)", [[51, 19], [], [12, 160, 130]]),
        ("pt + Alt$(link[1], 100)", [[49, 19], [], [110, 160, 130]]),
        ("n>0 ? pt[0] : -999", [50, -999, 10]),
        ("n>0 && pt[0]>40", [1, 0, 0]),
        ("pt[0]>40 && n>0", [1, NAN, 0]),
        ("n==0 || pt[n-1]>25", [0, 1, 1]),
        ("link>=0 && n>0 ? pt[link] : -1", [[20, -1, 50], [-1], [30]]),
        ("pt>15 || link[1]", [[1, 1], [], []]),
    ],
)
def test_columns(text, expected):
    check(text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("event", [BIG, 7, 2**53 + 1]),
        ("event%1000", [BIG % 1000, 7, (2**53 + 1) % 1000]),
        ("event>>1", [BIG >> 1, 3, 2**52]),
        ("event&0x8000000000000001", [2**63 + 1, 1, 1]),
        ("(n>0 ? event : 0) % 2", [1, 0, 1]),
        ("(long)stamp % 10", [-3, 5, 5]),
        ("stamp % event", [-(2**53) - 1, 5, (2**62 + 1) % (2**53 + 1)]),
    ],
)
def test_64_bit_integers_stay_exact(text, expected):
    result = Formula(text).evaluate(TABLE)
    assert result.dtype.kind in "iu"
    assert result.tolist() == expected


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("log(x)", 2),
        ("log(x) + 1/x", 2),
        ("sqrt(x)", 1),
        ("acos(x)", 2),
        ("exp(1000*x)", 1),
        ("5%n", 1),
        ("1/0", 3),
        ("log(pt-25)", 2),
        ("Sum$(log(pt-35))", 2),
        ("Alt$(log(link), 0)", 1),
        ("TMath::Log(x)", 0),
        ("x>0 ? log(x) : 0", 0),
        ("n && 1/n", 0),
        ("MaxIf$(log(pt-25), pt>25)", 0),
        ("log(pt[5])", 0),
        ("log(-pt[n+5])", 0),
    ],
)
def test_hidden_domain_errors_are_counted_where_they_are_reached(text, count):
    assert Formula(text).instances(CHUNK).domain_errors == count


def test_instances_tell_a_loop_from_a_missing_element():
    values, counts, loops, _ = Formula("pt[0]").instances(CHUNK)
    assert (values.tolist(), counts.tolist(), loops) == ([50, 10], [1, 0, 1], False)
    assert Formula("pt").instances(CHUNK).loops
    assert Formula("Alt$(pt[0], 0)").instances(CHUNK).counts is None


def test_a_bare_branch_is_not_copied():
    assert Formula(" x ").instances(CHUNK).values is TABLE["x"]


def test_a_bare_branch_needs_no_parser():
    script = "import sys, pytmva; pytmva.Formula('x'); sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_branches_are_the_columns_to_read():
    formula = Formula("Sum$(a[i]) + @v.size()*pi + beam.x + Jet[0].PT + Entry$ + sqrt(a)")
    assert formula.branches == {"a", "i", "v", "beam.x", "Jet.PT"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + ptt", r"(?s)no branch 'ptt'.*Did you mean 'pt'.*character 5"),
        ("x[1]", "'x' is not an array"),
        ("x.size()", "'x' is not an array"),
        ("pt[0][0]", "'pt' has only 1 dimension"),
        ("cov[0][3]", "Index 3 is beyond 'cov', of size 3"),
        ("0 && p[0][2]", "Index 2 is beyond 'p', of size 2"),
    ],
)
def test_a_formula_that_does_not_fit_the_tree_is_refused(text, message):
    with pytest.raises(FormulaError, match=message):
        Formula(text).evaluate(TABLE)


def test_any_object_can_give_the_text_and_a_long_formula_can_be_copied():
    formula = Formula(Formula("+".join("x" * 2000)))
    for twin in (pickle.loads(pickle.dumps(formula)), copy.deepcopy(formula)):  # noqa: S301
        assert twin.evaluate(TABLE).tolist() == [-5000, 0, 8000]


def test_a_tree_without_entries_gives_no_values():
    assert len(Formula("x + 1").evaluate({"x": np.empty(0)})) == 0


@pytest.mark.parametrize(
    "text", ["Entry$ + 10*Entries$", "pt[0]", "pt[n-1]", "pt[link]", "Max$(pt)", "hits[1]*x"]
)
def test_a_chain_gives_the_results_of_one_tree(text):
    chain = [{name: column[i : i + 1] for name, column in TABLE.items()} for i in range(3)]
    check(text, Formula(text).evaluate(chain).tolist())


@given(st.lists(st.tuples(*[st.lists(st.integers(-4, 4), max_size=4)] * 2), min_size=1, max_size=6))
def test_jagged_formulas_match_python_loops(entries):
    table = {"a": ak.Array([a for a, _ in entries]), "b": ak.Array([b for _, b in entries])}
    loops = {
        "a+b": lambda a, b: [x + y for x, y in zip(a, b, strict=False)],
        "a[b]": lambda a, b: [a[i] if 0 <= i < len(a) else NAN for i in b],
        "a+Alt$(b,9)": lambda a, b: [x + y for x, y in zip(a, [*b, *[9] * 4], strict=False)],
        "Sum$(a*Iteration$)": lambda a, _: sum(i * x for i, x in enumerate(a)),
        "MinIf$(a,b>0)": lambda a, b: min(
            (x for x, y in zip(a, b, strict=False) if y > 0), default=0
        ),
        "a.size()>1?a[1]:Max$(b)": lambda a, b: a[1] if len(a) > 1 else max(b, default=0),
    }
    for text, loop in loops.items():
        np.testing.assert_equal(Formula(text).evaluate(table).tolist(), [loop(*e) for e in entries])


@given(st.integers(-(2**63), 2**63 - 1), st.integers(1, 2**64 - 1))
def test_the_remainder_is_that_of_c_for_any_64_bit_integers(a, b):
    table = {"a": np.array([a], np.int64), "b": np.array([b], np.uint64)}
    assert Formula("a%b").evaluate(table).tolist() == [abs(a) % b * (-1 if a < 0 else 1)]
