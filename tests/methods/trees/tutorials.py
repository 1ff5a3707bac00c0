"""The tree bookings of TMVA's regression and multiclass tutorials, in pytmva and in real TMVA."""

import numpy as np

import pytmva
from benchmarks.common import Setup

_BAGGED = "BoostType=Grad:Shrinkage=0.1:UseBaggedBoost:BaggedSampleFraction=0.5:nCuts=20"
BOOKINGS = {
    "Regression": {
        "BDT": "NTrees=100:MinNodeSize=1.0%:BoostType=AdaBoostR2:nCuts=20"
        ":SeparationType=RegressionVariance:PruneMethod=CostComplexity:PruneStrength=30",
        "BDTG": f"NTrees=2000:{_BAGGED}:MaxDepth=4",
    },
    "Multiclass": {"BDTG": f"NTrees=1000:{_BAGGED}:MaxDepth=2"},
}

_TMVA = """
task, bookings = arguments
loader = new_loader()
factory = ROOT.TMVA.Factory(task, f"Silent:!DrawProgressBar:AnalysisType={task}")
for title, options in bookings.items():
    factory.BookMethod(loader, "BDT", title, options)
factory.TrainAllMethods()
print("null")
"""


def compared():
    """Yield what is measured, our test loss and TMVA's."""
    for task, bookings in BOOKINGS.items():
        setup = Setup.of_tutorial(task)
        setup.run_tmva(_TMVA, task, bookings)
        loader = setup.loader()
        factory = pytmva.Factory("job", f"Silent:!ModelPersistence:AnalysisType={task}")
        booked = {t: factory.BookMethod(loader, "BDT", t, o) for t, o in bookings.items()}
        factory.TrainAllMethods()
        test = loader.dataset().test
        for title, method in booked.items():
            models = method.model, pytmva.load(f"dataset/weights/{task}_{title}.weights.xml")
            ours, theirs = (_losses(model.predict(test.values), test) for model in models)
            for name in ours:
                yield f"{task} tutorial, {title}: {name}", ours[name], theirs[name]


def _losses(outputs, test):
    def mean(values):
        return np.average(values, weights=test.weights)

    if outputs.ndim == 1:
        errors = outputs - test.targets[:, 0]
        return {"RMS error": np.sqrt(mean(errors**2)), "mean absolute error": mean(abs(errors))}
    return {
        "cross-entropy": mean(-np.log(outputs[np.arange(len(outputs)), test.classes])),
        "error rate": mean(outputs.argmax(axis=1) != test.classes),
    }
