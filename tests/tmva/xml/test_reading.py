"""The format's corners, files as people save them, and damaged files."""

import gzip
import locale
import random
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva.errors import MissingFileError, WeightFileError
from pytmva.predictors.forest import Preselection
from pytmva.tmva.xml import parsing
from pytmva.tmva.xml.numbers import float32s
from pytmva.tmva.xml.reading import read_xml
from pytmva.tmva.xml.writing import write_xml
from tests.mutating import mutated_lines
from tests.tmva.xml.models import chain, events, forest, linear

LEFT = '<Node pos="l" IVar="-1" Cut="0" cType="1" res="0.25" purity="0.2" nType="-1"/>'
RIGHT = '<Node pos="r" IVar="-1" Cut="0" cType="1" res="2" purity="0.9" nType="1"/>'
FORK = '<Node pos="s" IVar="1" Cut="0.5" cType="1" res="0" purity="0.5" nType="0">'
TREE = f'<BinaryTree type="DecisionTree" boostWeight="3">\n{FORK}{LEFT}{RIGHT}</Node></BinaryTree>'
STUMP = f"""<?xml version="1.0"?>
<MethodSetup Method="BDT::stump">
<GeneralInfo><Info name="Creator" value="me"/></GeneralInfo>
<Options></Options>
<Variables NVar="2">
<Variable VarIndex="0" Expression="x" Label="x"/><Variable VarIndex="1" Expression="y" Label="y"/>
</Variables>
<Transformations></Transformations>
<Weights AnalysisType="0">{TREE}</Weights>
</MethodSetup>
"""
POINTS = [[9, 0], [0, 0.5], [-9, 1]]
REGRESSION = ('name="Creator" value="me"', 'name="AnalysisType" value="regression"')
RESPONSES = ('AnalysisType="0"', 'AnalysisType="1"')


def option(name, value):
    return "<Options>", f'<Options><Option name="{name}">{value}</Option>'


def transform(text):
    return "<Transformations>", f"<Transformations>{text}"


def normalize(*labels):
    """Divide the first variable named by 2, the second by 4."""
    sides = "".join(
        f'<{side} N{side}s="{len(labels)}">'
        + "".join(f'<{side} Type="Variable" Label="{n}" Expression="{n}"/>' for n in labels)
        + f"</{side}>"
        for side in ("Input", "Output")
    )
    ranges = "".join(
        f'<Range Index="{i}" Min="{-2 - 2 * i}" Max="{2 + 2 * i}"/>' for i in range(len(labels))
    )
    return transform(
        f'<Transform Name="Normalize"><Selection>{sides}</Selection>'
        f"<Class><Ranges>{ranges}</Ranges></Class></Transform>"
    )


def read(content):
    Path("model.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_xml("model.xml")


def edited(*changes):
    text = STUMP
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


OLD_NORMALIZE = """<Transform Name="Normalize"><Class ClassIndex="0"><Variables>
<Variable VarIndex="0" Min="0" Max="1"/><Variable VarIndex="1" Min="-3" Max="2"/></Variables>
<Targets><Target TargetIndex="0" Min="10" Max="18"/></Targets></Class></Transform>"""
TARGET = (
    "<Transformations>",
    '<Targets NTrgt="1"><Target TargetIndex="0" Expression="t"/></Targets><Transformations>',
)
OLD_DECORRELATION = (
    '<Transform Name="Decorrelation"><Matrix>1 0 0 1</Matrix><Matrix>0 0 1 0</Matrix></Transform>'
)


@pytest.mark.parametrize(
    ("changes", "scores"),
    [
        ([], [-1, 1, 1]),
        ([('Cut="0.5" cType="1"', 'Cut="0.5" cType="0"')], [1, -1, -1]),
        ([(LEFT + RIGHT, RIGHT + LEFT)], [-1, 1, 1]),
        ([('nType="0"', 'nType="-1"')], [-1, -1, -1]),
        ([('"-1"/>', '"-1" ></Node >'), ('Cut="0.5"', 'Cut = "0.5"')], [-1, 1, 1]),
        ([('res="2"', 'res="-nan" rms="inf"')], [-1, 1, 1]),
        ([option("useyesnoleaf", "kFALSE")], [0.2, 0.9, 0.9]),
        ([option("UseYesNoLeaf", "F"), ('purity="0.2"', 'nS="1" nB="3"')], [0.25, 0.9, 0.9]),
        ([option("BoostType", "GRAD"), RESPONSES], np.tanh([0.25, 2, 2])),
        (
            [option("BoostType", "Grad"), ('AnalysisType="0"', 'TreeType="1"')],
            np.tanh([0.25, 2, 2]),
        ),
        ([option("BoostType", "Grad")], np.tanh([0.2, 0.9, 0.9])),
        ([option("BoostType", "Grad"), RESPONSES, REGRESSION], [3.25, 5, 5]),
        ([('IVar="1"', 'NCoef="3" fC0="0" fC1="2" fC2="-0.5" IVar="2"')], [-1, -1, 1]),
        ([('IVar="1"', 'fC2="1" fC1="0" fC0="1" NCoef="3" IVar="2"')], [1, 1, -1]),
        ([normalize("y")], [-1, -1, 1]),
        ([transform(OLD_DECORRELATION)], [1, -1, -1]),
        ([transform(OLD_NORMALIZE), TARGET, RESPONSES, REGRESSION], [15, 15, 22]),
    ],
)
def test_a_stump_follows_the_rules_of_the_format(changes, scores):
    np.testing.assert_allclose(read(edited(*changes)).predict(POINTS), scores, rtol=1e-6)


ARRAY = [
    (
        f'Expression="{name}" Label="{name}"',
        f'Expression="v" Label="v" Type="F[]" Internal="v[{i}]"',
    )
    for i, name in enumerate("xy")
]


def test_the_elements_of_an_array_get_their_subscripts_and_their_own_transformations():
    model = read(edited(*ARRAY, normalize("v", "v")))
    assert [variable.expression for variable in model.variables] == ["v[0]", "v[1]"]
    assert model.transforms.apply([[1, 1]]).tolist() == [[0.5, 0.25]]


@given(st.floats(2.0**-100, 2.0**100, width=32), st.sampled_from([-1, 1]))
def test_a_number_just_beside_a_float32_midpoint_rounds_to_its_side(low, side):
    high = float(np.nextafter(np.float32(low), np.float32(np.inf)))
    digits = (Fraction(low) + Fraction(high)) / 2 * 10**200 + side
    assert float32s([f"{digits}e-200"])[0] == (high if side > 0 else low)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"\n   \t{text}\n\n",
        lambda text: text.replace('"me"', '"Jürgen Müller"').encode("latin-1"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", ""),
        lambda text: text.partition("\n")[2],
        lambda text: text.replace(
            TREE, f"<!-- {FORK} -->{TREE}<!-- {TREE.replace('0.5', '7')} -->"
        ),
    ],
)
def test_files_load_as_people_save_them(save):
    assert read(save(STUMP)).predict(POINTS).tolist() == [-1, 1, 1]


def rich_model():
    preselections = (Preselection(0, -1.0, None, -1),)
    transforms = chain("N,D,G", events(12))
    return forest("mean", 3, [-1, 1], 2, transforms=transforms, preselections=preselections)


@pytest.mark.parametrize("block", [40, 41, 43, 257])
def test_it_does_not_matter_where_the_blocks_of_a_file_end(block, monkeypatch):
    model = rich_model()
    write_xml(model, "model.xml")
    text = Path("model.xml").read_text().replace("</Node>", "</Node><!-- <Node> -- -->")
    monkeypatch.setattr(parsing, "_BLOCK", block)
    np.testing.assert_array_equal(read(text).predict(events(99)), model.predict(events(99)))


def test_numbers_ignore_a_decimal_comma_locale(monkeypatch):
    model = rich_model()
    write_xml(model, "plain.xml")
    # Few machines have such a locale, but all of Python's locale-aware code asks this function.
    conventions = locale.localeconv() | {"decimal_point": ",", "thousands_sep": "."}
    monkeypatch.setattr(locale, "localeconv", lambda: conventions)
    write_xml(model, "comma.xml")
    assert Path("comma.xml").read_text() == Path("plain.xml").read_text()
    scores = read_xml("comma.xml").predict(events(99))
    np.testing.assert_array_equal(scores, model.predict(events(99)))


def test_a_missing_file_and_a_folder_are_named():
    with pytest.raises(MissingFileError, match=r"'gone\.xml' does not exist"):
        read_xml("gone.xml")
    Path("folder.xml").mkdir()
    with pytest.raises(WeightFileError, match=r"'folder\.xml' cannot be read"):
        read_xml("folder.xml")


def deep(depth):
    fork = FORK.replace('"s"', '"l"')
    return edited((LEFT, fork * (depth - 1) + LEFT + f"{RIGHT}</Node>" * (depth - 1)))


def test_a_tree_may_be_as_deep_as_the_limit():
    write_xml(read(deep(1000)), "again.xml")
    assert read_xml("again.xml").predict(POINTS).tolist() == [-1, 1, 1]


ENTITIES = '<!DOCTYPE m [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><MethodSetup'
DAMAGE = {
    "empty": lambda: "",
    "does not start with": lambda: "<html><body>Not found</body></html>",
    "ends early": lambda: STUMP[: STUMP.index(RIGHT)],
    "well-formed <Node>": lambda: STUMP[: STUMP.index(RIGHT) + 20],
    "end-of-stream": lambda: gzip.compress(STUMP.encode())[:-30],
    "CRC": lambda: gzip.compress(STUMP.encode())[:-8] + bytes(8),
    "inflates": lambda: gzip.compress(STUMP.encode() + b"<!--" + b" " * 2**26, 1),
    "between two tags": lambda: STUMP + " " * 2**25,
    "DOCTYPE": lambda: edited(("<MethodSetup", ENTITIES), ('"me"', '"&b;"')),
    "levels": lambda: edited(("<Options>", "<a>" * 10_000)),
    "deeper than 1000": lambda: deep(1001),
    "runs of trees": lambda: edited((TREE, f"{TREE}<a/>" * 2001)),
    "101 transformations": lambda: edited(transform(OLD_DECORRELATION * 101)),
    "junk after": lambda: STUMP + TREE,
    "its method is 'Magic'": lambda: edited(("BDT::", "Magic::")),
    "its method is 'RandomForest'": lambda: edited(("BDT::", "RandomForest::")),
    "IVar": lambda: edited(('IVar="1"', 'IVar="2"')),
    "one of the 2 variables": lambda: edited(('IVar="1"', 'IVar="-1"')),
    "lacks its left or right": lambda: edited((RIGHT, "")),
    "sibling": lambda: edited((RIGHT, LEFT)),
    "no root, or several": lambda: edited(("</Node>", "</Node>" + LEFT)),
    "do not nest": lambda: edited(("</Node>", "")),
    "cut or response": lambda: edited(('Cut="0.5"', 'Cut="nan"')),
    "not a number": lambda: edited(RESPONSES, (' res="2"', "")),
    "'0,5'": lambda: edited(('Cut="0.5"', 'Cut="0,5"')),
    "cType": lambda: edited(('Cut="0.5" cType="1"', 'Cut="0.5"')),
    "boostWeight": lambda: edited(('boostWeight="3"', 'boostWeight="inf"')),
    "NCoef=3": lambda: edited(('IVar="1"', 'NCoef="3" fC0="1"')),
    "neither 0 nor 3": lambda: edited(('IVar="1"', 'NCoef="4" fC0="1" fC1="1" fC2="1" fC3="1"')),
    "lacks trees": lambda: edited((TREE, "")),
    "all have type": lambda: edited((TREE, TREE.replace("DecisionTree", "Other") + TREE)),
    "VarIndex from 0 to 2": lambda: edited(('NVar="2"', 'NVar="3"')),
    "BoostType 'magic'": lambda: edited(option("BoostType", "Magic")),
    "UseYesNoLeaf is 'maybe'": lambda: edited(option("UseYesNoLeaf", "maybe")),
    "PreselectionLowBkgVar0": lambda: edited(option("DoPreselection", "True")),
    "takes 'z'": lambda: edited(normalize("z")),
    "there are 2 of that name": lambda: edited(*ARRAY, normalize("v")),
    "holds 3 numbers, not 4": lambda: edited(
        transform(OLD_DECORRELATION.replace("0 0 1 0", "1 2 3"))
    ),
    "transformation 'Magic'": lambda: edited(transform('<Transform Name="Magic"/>')),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(cause):
    with pytest.raises(WeightFileError, match=rf"'model\.xml'.*{re.escape(cause)}"):
        read(DAMAGE[cause]())


def test_a_file_cut_off_anywhere_is_refused():
    for length in range(len(STUMP.rstrip())):
        with pytest.raises(WeightFileError):
            read(STUMP[:length])


@pytest.mark.parametrize("make", [rich_model, lambda: linear(method="LD", transforms=chain("S,P"))])
def test_a_mutated_file_is_refused_or_gives_scores(make):
    write_xml(make(), "model.xml")
    text, rng, refused = Path("model.xml").read_text(), random.Random(1), 0
    for _ in range(600):
        try:
            model = read(
                mutated_lines(text, rng).replace('InterpolMethod="0"', 'InterpolMethod="1"', 2)
            )
        except WeightFileError:
            refused += 1
        else:
            assert model.predict(events(20)).shape == (20,)
    assert 100 < refused < 500
