"""KNN, whose file lists the training events."""

import numpy as np

from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.predictors.neighbours import Neighbours, trimmed, weighting_of
from pytmva.predictors.stored_events import StoredEvents
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import digits, element
from pytmva.tmva.xml.rows import text_rows

_SIGNAL, _BACKGROUND = 1, 2
_FEWEST_EVENTS = 100  # that TMVA measures a width on
_MOST_REPEATED = 0.01
_MOST_EVENTS = 900_000  # within the elements that pytmva reads back


def read_knn(setup: Setup) -> Neighbours:
    if setup.analysis == "Multiclass":
        raise ValueError("KNN has no analysis type Multiclass")
    if setup.flag("UseLDA", False):
        raise WeightFileError("it uses KNN's UseLDA, which pytmva does not have")
    section, count = setup.root.one("Weights"), setup.n_inputs
    events, width = section.all("Event"), count + section.integer("NTgt")
    table = np.array([event.numbers(width) for event in events], np.float32).reshape(-1, width)
    weights = np.array([event.number("Weight") for event in events], np.float32)
    kinds = [event.integer("Type") for event in events]
    if not set(kinds) <= {_SIGNAL, _BACKGROUND}:
        raise ValueError("an <Event> has a Type other than 1 and 2")
    is_signal = np.array(kinds) == _SIGNAL
    regression = setup.analysis == "Regression"
    targets = table[:, count:] if regression else is_signal[:, None].astype(np.float32)
    if targets.shape[1] != setup.n_outputs:
        raise ValueError(f"its events have {targets.shape[1]} targets, not {setup.n_outputs}")

    kernel = setup.option("Kernel", "Gaus")
    use_kernel = setup.flag("UseKernel", False) and kernel in ("gaus", "poln") and not regression
    weighting = weighting_of(setup.flag("UseWeight", True), use_kernel, kernel.capitalize())
    members = np.column_stack([is_signal, ~is_signal])
    kept = trimmed(members) if setup.flag("Trim", False) else np.ones(len(events), bool)
    return Neighbours(
        count,
        table[kept, :count].copy(),
        weights[kept],
        targets[kept].copy(),
        int(setup.option("nkNN", "20")),
        float(setup.option("ScaleFrac", "0.8")),
        "UnscaledGaus" if weighting == "Gaus" else weighting,
        abs(float(setup.option("SigmaFact", "1"))),
        signed=False,
    )


def write_knn(model: Model) -> Written:
    knn = model.predictor
    assert isinstance(knn, Neighbours)
    if knn.shares:
        raise NotExactError("TMVA's KNN does no multiclass")
    if model.targets and knn.weighting not in ("Count", "Weight"):
        raise NotExactError("TMVA's KNN has no kernel in regression; book !UseKernel for XML")
    _check(knn)
    targets = knn.targets if model.targets else knn.targets[:, :0]
    is_signal = (knn.targets[:, 0] == 1) | bool(model.targets)
    kinds, table = np.where(is_signal, _SIGNAL, _BACKGROUND), np.hstack([knn.points, targets])
    events = zip(kinds.tolist(), digits(knn.weights).split(), text_rows(table), strict=True)
    lines = (  # there are many, and numbers need no escaping
        f'<Event Type="{kind}" Weight="{weight}">{row}</Event>' for kind, weight, row in events
    )
    options = {
        "nkNN": knn.k,
        "BalanceDepth": 6,
        "ScaleFrac": knn.scale_fraction,
        "SigmaFact": knn.sigma_factor,
        "Kernel": "Poln" if knn.weighting == "Poln" else "Gaus",
        "UseKernel": knn.weighting not in ("Count", "Weight"),
        "UseWeight": knn.weighting != "Count",
    }
    sizes = {"NEvents": len(knn.points), "NVar": knn.n_inputs, "NTgt": targets.shape[1]}
    return Written("KNN", model.task, options, element("Weights", lines, **sizes))


def check_size(predictor: StoredEvents) -> None:
    if len(predictor.points) > _MOST_EVENTS:
        raise NotExactError(f"the model stores over {_MOST_EVENTS} events")


def _check(knn: Neighbours) -> None:
    count, widths = len(knn.points), knn.widths
    check_size(knn)
    if count < _FEWEST_EVENTS or knn.candidates.sum() < knn.k + 2:
        raise NotExactError(f"TMVA's KNN needs {max(_FEWEST_EVENTS, knn.k + 2)} events")
    if knn.signed and (knn.weights < 0).any():
        raise NotExactError("TMVA's KNN leaves out events of negative weight")
    if not widths.all():
        raise NotExactError("TMVA's KNN stops at a variable that most events share a value of")
    if knn.weighting == "Gaus" and (widths != 1).any():
        raise NotExactError("TMVA's Gaussian kernel mixes scaled and unscaled variables")
    rows = (knn.points + 0).view(f"V{knn.points[0].nbytes}").ravel()  # -0 + 0 is 0
    if len(set(rows.tolist())) < (1 - _MOST_REPEATED) * count:
        raise NotExactError("many events coincide, and TMVA picks arbitrarily among equally near")
