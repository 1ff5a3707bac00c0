"""Formulas against real ROOT: recorded values, and formulas drawn at random."""

import json
import random
import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from pytmva.data.formula import Formula
from pytmva.data.formula.functions import FUNCTIONS, arity
from pytmva.data.sources import open_source
from pytmva.errors import FormulaError

pytestmark = pytest.mark.filterwarnings("ignore:As in ROOT, and unlike in C")

EVALUATE = """
import json, sys, ROOT

file = ROOT.TFile(sys.argv[1])
tree = file.Get("Events")
ROOT.gInterpreter.Declare('''
std::vector<double> instances(TTree &tree, TTreeFormula &formula, int entry) {
    tree.GetEntry(entry);  // or ?: uses stale values of a branch that instance 0 did not reach
    std::vector<double> values(formula.GetNdata());
    for (size_t i = 0; i < values.size(); ++i) values[i] = formula.EvalInstance(i);
    return values;
}''')
results = {}
for text in json.load(open("formulas.json")):
    formula = ROOT.TTreeFormula("f", text, tree)
    if formula.GetNdim():
        entries = range(tree.GetEntries())
        results[text] = [list(ROOT.instances(tree, formula, entry)) for entry in entries]
json.dump(results, open("values.json", "w"))
"""

WRITE_NESTED_VECTORS = """
import ROOT

ROOT.gInterpreter.GenerateDictionary("vector<vector<float> >", "vector")
ROOT.gInterpreter.Declare('''
void write() {
    TFile file("nested.root", "recreate");
    TTree tree("Events", "");
    std::vector<std::vector<float>> hits;
    std::vector<float> pt;
    tree.Branch("hits", &hits);
    tree.Branch("pt", &pt);
    TRandom3 random(1);
    for (int entry = 0; entry < 40; ++entry) {
        hits.assign(random.Integer(4), {});
        pt.clear();
        for (auto &track : hits) {
            pt.push_back(random.Exp(20));
            for (int n = random.Integer(4); n > 0; --n) track.push_back(random.Gaus());
        }
        tree.Fill();
    }
    tree.Write();
}''')
ROOT.write()
"""


@pytest.fixture
def events(reference):
    with uproot.open(reference / "formulas" / "events.root") as file:
        yield file["Events"]


def instances_by_entry(text, source):
    formula = Formula(text)
    ((chunk, _),) = source.read([formula])
    values, counts, *_ = formula.instances(chunk)
    return ak.unflatten(values, 1 if counts is None else counts).tolist()


def agree(ours, theirs, tolerance):
    return [len(entry) for entry in ours] == [len(entry) for entry in theirs] and np.allclose(
        [float(x) for entry in ours for x in entry],
        [float(x) for entry in theirs for x in entry],
        rtol=tolerance,
        atol=tolerance,
        equal_nan=True,
    )


def ask_root(run_root, tree, formulas):
    """Return ROOT's instances for each of the formulas that it accepts."""
    Path("formulas.json").write_text(json.dumps(formulas))
    run_root(EVALUATE, tree.file.file_path)
    return json.loads(Path("values.json").read_text())


def disagreements(expected, tree, tolerance):
    source = open_source(tree)
    return [
        text
        for text, values in expected.items()
        if not agree(instances_by_entry(text, source), values, tolerance)
    ]


def test_every_recorded_formula_gives_the_recorded_values(reference, events):
    records = json.loads((reference / "formulas" / "formulas.json").read_text())
    assert len(records) > 100
    assert disagreements({r["formula"]: r["values"] for r in records}, events, 1e-12) == []


def test_every_recorded_mistake_is_refused_with_its_place_marked(reference, events):
    records = json.loads((reference / "formulas" / "rejected.json").read_text())
    assert records
    for record in records:
        with pytest.raises(FormulaError, match=rf"\n    {re.escape(record['formula'])}\n +\^+$"):
            Formula(record["formula"]).evaluate(events)


def test_every_function_that_root_has_gives_its_values(run_root, events):
    """Each is tried inside and outside its domain, with every number of arguments."""
    samples = [("rho/3", "iso", "charge", "nMuon"), ("PV_npvs", "nJet", "mass/50", "0")]
    formulas = {
        f"{name}({','.join(arguments[:count])})": name
        for name, function in FUNCTIONS.items()
        for count in range(arity(function)[0], arity(function)[1] + 1)
        for arguments in samples
    }
    expected = ask_root(run_root, events, list(formulas))
    assert {name for name in FUNCTIONS if "::" in name} <= {formulas[text] for text in expected}
    fitted = {text: expected.pop(text) for text in list(expected) if "Bessel" in text}
    assert disagreements(fitted, events, 1e-6) == []  # ROOT has only polynomial fits of these
    assert disagreements(expected, events, 1e-9) == []


def test_vectors_of_vectors(run_root):
    """`hits[1][0]` is left out: for a row that is too short, ROOT gives now 0 and now NaN."""
    formulas = """
        hits hits[0] hits[2] hits[][1] hits[1][] hits*hits hits*Iteration$ @hits.size() Sum$(hits)
        Sum$(hits[1]) Sum$(hits[][1]) Length$(hits) Length$(hits[0]) Max$(hits) Min$(hits[0])
        MaxIf$(hits,hits<0) Alt$(hits[2],-9) hits-pt[0] hits/Sum$(hits) pt+Sum$(hits>0)
    """.split()  # noqa: SIM905
    run_root(WRITE_NESTED_VECTORS)
    with uproot.open("nested.root:Events") as tree:
        expected = ask_root(run_root, tree, formulas)
        assert list(expected) == formulas
        assert disagreements(expected, tree, 1e-12) == []


class RandomFormulas:
    """Draws from the part of the language in which pytmva means to agree with ROOT."""

    SCALARS = ("MET_pt", "rho", "iso", "charge", "nJet", "HLT_Ele32", "beam.x", "lep.eta", "ieta")
    SAFE = (*SCALARS, "vtx[1]", "cov[1][2]", "Entry$", "@trk_pt.size()", "2", "0.37", "1e1", "pi")
    INDEXED = ("Jet_pt[0]", "Jet_eta[2]", "Muon_charge[1]", "trk_pt[1]", "trk_q[0]")
    COMPUTED = ("Jet_pt[nJet-1]", "hits[PV_npvs%5]", "Jet_eta[nMuon]")
    NATURALS = ("flags", "nJet", "PV_npvsGood", "run", "MET_pt", "6", "0x1f")
    TAILS = ("", "%7", "%11%4", "%3*2", "*3%5", ">>1", "<<2", ">>3>>1", "<<1>>2", "%5<<1", "==6")
    COLLECTIONS = (
        ("Jet_pt", "Jet_eta", "Jet_phi[]", "Jet_jetId", "Iteration$"),
        ("Muon_pt", "Muon_charge", "Muon_tightId", "Iteration$"),
        ("trk_pt", "trk_q", "Iteration$"),
        ("vtx", "hits", "cov[1]", "cov[][2]"),
        ("cov", "vtx"),
    )
    UNARY = ("abs", "sqrt", "log", "log10", "atan", "tanh", "asin", "sq", "TMath::Abs", "sign")
    BINARY = ("min", "max", "TMath::Max", "TMath::Min", "hypot")

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def formula(self, depth=3):
        arrays = self.pick([(), self.pick(self.COLLECTIONS)])
        indexed = self.pick([(), self.INDEXED, self.COMPUTED])
        return self.expression(depth, self.SAFE + arrays * 4, indexed)

    def expression(self, depth, safe, indexed):
        """Guards never get `indexed` leaves, since there pytmva differs on purpose."""
        if depth == 0:
            return self.pick(safe + indexed * 2)

        def inner(indexed=indexed):
            return self.expression(self.random.randrange(depth), safe, indexed)

        def chain(operators, operand):
            links = self.random.randint(1, 3)
            return operand() + "".join(self.pick(operators) + operand() for _ in range(links))

        def leaf():
            return self.pick(["", "", "!"]) + self.pick(safe)

        def condition():
            return chain(["+", "*", "==", "!="], leaf) + self.pick(["<", "<=", ">", ">="]) + leaf()

        return self.pick(
            [
                lambda: chain("+-*/", inner),
                lambda: f"(-{chain('+-*/', inner)})",
                lambda: f"({inner()})^{self.pick(['2', '-1', '0.5', '2^2', '-2*3'])}",
                lambda: f"{self.pick(self.UNARY)}({inner()})",
                lambda: f"{self.pick(self.BINARY)}({inner()},{inner()})",
                lambda: f"({inner()}>{inner()})",
                lambda: f"({chain(['&&', '||'], condition)})",
                lambda: f"({condition()}?{inner(())}:{inner(())})",
                lambda: f"({chain('&|+', self.bits)})",
                lambda: f"{self.pick(['Sum$', 'Min$', 'Max$', 'Length$'])}({self.formula(1)})",
                lambda: self.conditional_extreme(),
                lambda: self.alternative() if "Iteration$" not in safe else inner(),
            ]
        )()

    def bits(self):
        return self.pick(self.NATURALS) + self.pick(self.TAILS)

    def conditional_extreme(self):
        arrays = [name for name in self.pick(self.COLLECTIONS[:3]) if "$" not in name]
        name = self.pick(["MinIf$", "MaxIf$"])
        return f"{name}({self.pick(arrays)}*{self.pick(self.SAFE)},{self.pick(arrays)}>rho)"

    def alternative(self):
        return (
            f"Sum$(Alt$({self.pick(self.INDEXED)}+{self.pick(self.SAFE)},{self.pick(self.SAFE)}))"
        )


def test_random_formulas(run_root, events):
    draw = RandomFormulas(seed=1)
    formulas = sorted({draw.formula() for _ in range(400)})
    expected = ask_root(run_root, events, formulas)
    assert len(expected) > 0.9 * len(formulas)
    assert disagreements(expected, events, 1e-9) == []
