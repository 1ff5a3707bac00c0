"""Jagged formulas against TTree::Draw, from opening the file to having the values."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import awkward as ak
import numpy as np

import pytmva
from benchmarks.common import Row, median_seconds, run_root, speedup

ENTRIES = 1_000_000
FORMULAS = (
    "Jet_pt*cosh(Jet_eta)",
    "Jet_pt[0]+Jet_pt[1]",
    "Alt$(Jet_pt[2],-999)",
    "Sum$(Jet_pt>30&&abs(Jet_eta)<2.4)",
    "Jet_pt/Sum$(Jet_pt)",
    "MaxIf$(Jet_pt,Jet_btag>0.5)",
    "Jet_btag[Muon_jetIdx]",
    "Min$(abs(TVector2::Phi_mpi_pi(Jet_phi-MET_phi)))",
    "Sum$(trk_pt*trk_pt)",
)

# ROOT writes the file, so that it has the compression and the small baskets of a real one.
WRITE = """
import sys, ROOT

ROOT.gInterpreter.Declare('''
void write(const char *path, int entries) {
    TFile file(path, "recreate");
    TTree tree("Events", "");
    int nJet, nMuon, jetIdx[64];
    float pt[64], eta[64], phi[64], btag[64], metPhi;
    std::vector<float> tracks;
    tree.Branch("nJet", &nJet, "nJet/I");
    tree.Branch("Jet_pt", pt, "Jet_pt[nJet]/F");
    tree.Branch("Jet_eta", eta, "Jet_eta[nJet]/F");
    tree.Branch("Jet_phi", phi, "Jet_phi[nJet]/F");
    tree.Branch("Jet_btag", btag, "Jet_btag[nJet]/F");
    tree.Branch("nMuon", &nMuon, "nMuon/I");
    tree.Branch("Muon_jetIdx", jetIdx, "Muon_jetIdx[nMuon]/I");
    tree.Branch("MET_phi", &metPhi, "MET_phi/F");
    tree.Branch("trk_pt", &tracks);
    TRandom3 random(1);
    for (int entry = 0; entry < entries; ++entry) {
        nJet = random.Poisson(4);
        for (int i = 0; i < nJet; ++i) {
            pt[i] = 15 + random.Exp(40);
            eta[i] = random.Gaus(0, 2);
            phi[i] = random.Uniform(-M_PI, M_PI);
            btag[i] = random.Rndm();
        }
        nMuon = nJet ? random.Poisson(1.5) : 0;
        for (int i = 0; i < nMuon; ++i) jetIdx[i] = random.Integer(nJet);
        metPhi = random.Uniform(-M_PI, M_PI);
        tracks.resize(random.Poisson(6));
        for (auto &track : tracks) track = random.Exp(5);
        tree.Fill();
    }
    tree.Write();
}''')
ROOT.write(sys.argv[1], int(sys.argv[2]))
print("null")
"""

DRAW = """
import json, statistics, sys, time, numpy, ROOT

path, formula, rows = sys.argv[1:]
times = []
for _ in range(4):  # the first warms ROOT up
    began = time.perf_counter()
    file = ROOT.TFile(path)
    tree = file.Get("Events")
    tree.SetEstimate(int(rows) + 1)
    count = tree.Draw(formula, "", "goff")
    times.append(time.perf_counter() - began)
    total = numpy.frombuffer(tree.GetV1(), count=count).sum()
    file.Close()
print(json.dumps([statistics.median(times[1:]), count, total]))
"""


def evaluate(formula: str, path: Path) -> object:
    return pytmva.Formula(formula).evaluate(f"{path}:Events")


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "jets.root")
            run_root(WRITE, path, ENTRIES)
            for formula in FORMULAS:
                yield _compared(formula, path)
    finally:
        pytmva.set_threads(None)


def _compared(formula: str, path: Path) -> Row:
    values = ak.to_numpy(ak.ravel(evaluate(formula, path))).astype(np.float64)
    values = values[~np.isnan(values)]
    peer, count, total = run_root(DRAW, path, formula, len(values))
    if count != len(values) or not np.isclose(total, values.sum(), rtol=1e-9):
        raise AssertionError(f"TTree::Draw gives other values for {formula}")
    (ours,) = median_seconds(functools.partial(evaluate, formula, path))
    return speedup(f"`{formula}`, {ENTRIES:,} entries, 1 thread", ours, "TTree::Draw", peer, 2)
