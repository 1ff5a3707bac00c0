import gzip
import json
from array import array
from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva.errors import PytmvaError, PytmvaWarning, WeightFileError
from pytmva.tmva.xml.writing import write_xml
from tests.evaluation.experiments import booked
from tests.training import gaussians

TEST = gaussians(400, 1)
CASES = ["bdt-grad-pdfs-root606", "fisher-root628", "ld-norm-root534"]

REAL_READER = """
import json, sys
from array import array
import ROOT

results = []
for job in json.load(open(sys.argv[1])):
    reader, buffers = ROOT.TMVA.Reader("Silent"), []
    for add, kind in (reader.AddVariable, "variables"), (reader.AddSpectator, "spectators"):
        for name in job[kind]:
            buffers.append(array("f", [0]))
            add(name, buffers[-1])
    reader.BookMVA("m", job["path"])
    found = [[reader.GetProba("m", 0.3, s), reader.GetRarity("m", s)] for s in job["scores"]]
    results.append(found)
print(json.dumps(results))
"""


def in_real_tmva(run_root, jobs):
    """Return the probability at a signal fraction of 0.3, and the rarity, of each file's scores."""
    described = []
    for path, scores in jobs:
        model = pytmva.load(path)
        names = {k: [v.expression for v in getattr(model, k)] for k in ("variables", "spectators")}
        described.append({"path": str(path), "scores": scores.tolist(), **names})
    Path("jobs.json").write_text(json.dumps(described))
    return map(np.transpose, json.loads(run_root(REAL_READER, "jobs.json").splitlines()[-1]))


def saved(kind, options):
    return booked(kind, gaussians(3000), TEST, options, "Silent")


def test_files_of_real_tmva_give_its_probability_and_rarity(reference, run_root):
    jobs = []
    for case in CASES:
        folder, path = reference / "tmva-weights" / case, Path(f"{case}.xml")
        path.write_bytes(gzip.decompress((folder / "weights.xml.gz").read_bytes()))
        knots = pytmva.load(path).calibration.scores
        jobs.append((path, np.random.default_rng(0).uniform(knots[0], knots[-1], 200)))
    for (path, scores), (probability, rarity) in zip(
        jobs, in_real_tmva(run_root, jobs), strict=True
    ):
        calibration = pytmva.load(path).calibration
        assert calibration.probability(scores, 0.3) == pytest.approx(probability, abs=1e-5)
        assert calibration.rarity(scores) == pytest.approx(rarity, abs=1e-5)


def test_real_tmva_gives_nearly_our_values_from_our_files(run_root):
    methods = [saved(kind, "CreateMVAPdfs") for kind in ("BDT", "Fisher", "DT", "Likelihood")]
    jobs = [(method.GetWeightFileName(), method.model.predict(TEST[0])) for method in methods]
    for method, (probability, rarity) in zip(methods, in_real_tmva(run_root, jobs), strict=True):
        for model in method.model, pytmva.load(method.GetWeightFileName()):
            assert model.probability(TEST[0], signal_fraction=0.3) == pytest.approx(
                probability, abs=0.005
            )
            assert model.rarity(TEST[0]) == pytest.approx(rarity, abs=0.03)


def test_the_reader_gives_them_from_either_file():
    method, reader = saved("Fisher", "CreateMVAPdfs"), pytmva.Reader()
    buffers = [array("f", [value]) for value in TEST[0][0]]
    for j, buffer in enumerate(buffers):
        reader.AddVariable(f"x{j}", buffer)
    reader.BookMVA("native", method.weight_file)
    reader.BookMVA("xml", method.GetWeightFileName())
    (d,), (rarity,) = method.model.probability(TEST[0][:1]), method.model.rarity(TEST[0][:1])
    for tag, tolerance in ("native", 1e-12), ("xml", 0.005):
        assert reader.GetProba(tag) == pytest.approx(d, abs=tolerance)
        assert reader.GetProba(tag, 0.2) == pytest.approx(d / (d + 4 * (1 - d)), abs=tolerance)
        assert reader.GetRarity(tag) == pytest.approx(rarity, abs=tolerance)
        assert reader.GetRarity(tag, 100) == pytest.approx(1)
        assert reader.GetProba(tag, 0.5, -100) < 0.1
    buffers[0][0] = np.nan
    with pytest.warns(PytmvaWarning, match="is nan"):
        assert reader.GetProba("xml") == reader.GetRarity("xml") == -999


def test_an_xml_without_densities_names_the_way_out():
    reader = pytmva.Reader()
    model = reader.BookMVA("m", saved("Fisher", "").GetWeightFileName())
    for call in (
        lambda: reader.GetProba("m"),
        lambda: reader.GetRarity("m"),
        lambda: model.probability(TEST[0]),
    ):
        with pytest.raises(PytmvaError, match=r"CreateMVAPdfs. Load the .weights.npz"):
            call()


def test_densities_survive_being_read_and_written_again():
    first = pytmva.load(saved("Fisher", "CreateMVAPdfs").GetWeightFileName())
    write_xml(first, "again.xml")
    again = pytmva.load("again.xml")
    assert again.probability(TEST[0]) == pytest.approx(first.probability(TEST[0]), abs=0.002)


def test_scores_too_crowded_for_even_bins_are_reported():
    x, y = gaussians(3000)
    with pytest.warns(PytmvaWarning, match="crowd into too small a part"):
        booked(
            "Likelihood",
            (np.tile(x, 12) + np.random.default_rng(0).normal(0, 0.1, (3000, 36)), y),
            None,
            "CreateMVAPdfs",
            "Silent",
        )


def test_damaged_densities_are_refused():
    path = Path(saved("Fisher", "CreateMVAPdfs").GetWeightFileName())
    text = path.read_text()
    path.write_text(text[: text.index("<PDF")] + text[text.index("</PDF>") + 6 :])
    with pytest.raises(WeightFileError, match="holds 1 densities"):
        pytmva.load(path)
