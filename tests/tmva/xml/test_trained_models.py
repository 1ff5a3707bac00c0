"""What the Factory writes, in the real TMVA::Reader."""

import numpy as np

import pytmva
from tests.tmva.xml.real_tmva import real_scores

BOOKINGS = [
    ("BDT", ""),
    ("BDT", "NTrees=40"),
    ("BDT", "NTrees=40:BoostType=RealAdaBoost:VarTransform=G,D_Signal"),
    ("BDT", "NTrees=40:BoostType=Grad:UseBaggedBoost:VarTransform=N+P"),
    ("BDT", "NTrees=40:BoostType=Bagging:VarTransform=U(a)"),
    ("BDT", "NTrees=40:UseFisherCuts:MinLinCorrForFisher=0.3:DoPreselection"),
    ("DT", ""),
    ("RandomForest", "NTrees=20"),
    ("Fisher", ""),
    ("Fisher", "VarTransform=Gauss"),
    ("LD", ""),
]


def test_real_tmva_gives_the_scores_of_what_the_factory_trains(run_root):
    rng = np.random.default_rng(0)
    loader, rows = pytmva.DataLoader("dataset"), []
    for expression in ("a", "sum := a + b", "n > 1 && b < 0", "c"):
        loader.AddVariable(expression)
    loader.AddSpectator("n")
    for shift, name in enumerate(["Background", "Signal"]):
        a, b = rng.normal(shift, size=(2, 1000))
        c, n = rng.uniform(shift / 4, 1 + shift / 4, 1000), rng.poisson(2 + shift, 1000)
        loader.AddTree({"a": a, "b": b, "c": c, "n": n}, name)
        rows.append(np.column_stack([a, a + b, (n > 1) & (b < 0), c]))
    factory = pytmva.Factory("job", "Silent")
    for index, (method, options) in enumerate(BOOKINGS):
        factory.BookMethod(loader, method, f"m{index}", options)
    factory.TrainAllMethods()

    inputs = np.concatenate(rows, dtype=np.float32)
    stems = [f"dataset/weights/job_m{index}.weights" for index in range(len(BOOKINGS))]
    scores = real_scores(run_root, [f"{stem}.xml" for stem in stems], [inputs] * len(stems))
    for booking, stem, theirs in zip(BOOKINGS, stems, scores, strict=True):
        ours = pytmva.load(f"{stem}.npz").predict(inputs)
        np.testing.assert_allclose(theirs, ours, atol=1e-6, err_msg=str(booking))
        assert theirs[1000:].mean() > theirs[:1000].mean(), booking
