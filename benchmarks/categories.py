"""The categories of TMVA's tutorial, on its two samples and the same split."""

from collections.abc import Iterator

import pytmva
from benchmarks.common import Row, Setup, at_least, reference

TREES = {"Signal": "TreeS", "Background": "TreeB"}
VARIABLES = ["var1", "var2", "var3", "var4"]
# In the second sample, var4 is constant in the outer region.
REGIONS = {
    name: {"abs(eta)<=1.3": ":".join(VARIABLES), "abs(eta)>1.3": ":".join(VARIABLES[:count])}
    for name, count in (("offset", 4), ("varoff", 3))
}
SPLIT = "SplitMode=Block:NormMode=NumEvents"
BOOKINGS = {
    "Fisher": "Fisher",
    "Likelihood": "TransformOutput:PDFInterpol=Spline2:NSmoothSig[0]=20:NSmoothBkg[0]=20:"
    "NSmoothBkg[1]=10:NSmooth=1:NAvEvtPerBin=50",
    "BDT": "NTrees=200:BoostType=Grad:Shrinkage=0.1:MaxDepth=2",
}
TMVA_JOB = """
import os

loader, (regions, bookings) = new_loader(), arguments
output = ROOT.TFile("TMVA.root", "RECREATE")
factory = ROOT.TMVA.Factory("job", output, "Silent:!DrawProgressBar:AnalysisType=Classification")
for kind, options in bookings.items():
    category = factory.BookMethod(loader, ROOT.TMVA.Types.kCategory, kind, "")
    for number, (cut, own) in enumerate(regions.items()):
        method = getattr(ROOT.TMVA.Types, "k" + kind)
        category.AddMethod(ROOT.TCut(cut), own, method, f"{kind}{number}", options)
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()
# From the scores, as TMVA's own figure lies a little above the exact area.
tree = ROOT.RDataFrame(output["dataset/TestTree"]).AsNumpy(["classID", *bookings])
print(json.dumps({name: column.tolist() for name, column in tree.items()}), flush=True)
os._exit(0)
"""


def rows() -> Iterator[Row]:
    from sklearn.metrics import roc_auc_score

    for name, regions in REGIONS.items():
        path = reference() / "samples" / f"toy_sigbkg_categ_{name}.root"
        setup = Setup(path, TREES, VARIABLES, SPLIT, spectators=["eta"])
        scores = setup.run_tmva(TMVA_JOB, regions, BOOKINGS)
        is_signal = [number == 0 for number in scores["classID"]]
        for kind, ours in our_areas(setup.loader(), regions).items():
            tmva = roc_auc_score(is_signal, scores[kind])
            work = f"{kind} in two categories, `{name}`"
            yield at_least(work, round(ours, 4), f"TMVA {tmva:.4f}", round(tmva, 4))


def our_areas(loader: pytmva.DataLoader, regions: dict[str, str]) -> dict[str, float]:
    factory = pytmva.Factory("job", "Silent:!ModelPersistence")
    for kind, options in BOOKINGS.items():
        category = factory.BookMethod(loader, "Category", kind)
        for number, (cut, own) in enumerate(regions.items()):
            category.AddMethod(cut, own, kind, f"{kind}{number}", options)
    factory.TrainAllMethods()
    return {kind: factory.GetROCIntegral(loader, kind) for kind in BOOKINGS}
