"""Scores from the real TMVA::Reader."""

import numpy as np

_SCRIPT = """
import sys
from xml.etree import ElementTree
import numpy as np
import ROOT

for path in sys.argv[1:]:
    root = ElementTree.parse(path).getroot()
    columns = root.findall("Variables/Variable") + root.findall("Spectators/Spectator")
    buffer = np.zeros(len(columns), np.float32)
    reader = ROOT.TMVA.Reader("!Color:Silent")
    for i, column in enumerate(columns):
        getattr(reader, "Add" + column.tag)(column.get("Expression"), buffer[i:])
    reader.BookMVA("model", path)
    analysis = root.find("GeneralInfo/Info[@name='AnalysisType']").get("value")
    scores = []
    for row in np.load(path + ".inputs.npy"):
        buffer[: len(row)] = row
        if analysis == "Classification":
            scores.append([reader.EvaluateMVA("model", SIGNAL_EFFICIENCY)])
        else:
            scores.append(list(getattr(reader, "Evaluate" + analysis)("model")))
    np.save(path + ".scores.npy", np.squeeze(scores))
"""


def real_scores(run_root, paths, inputs, signal_efficiency=0.0):
    """Score each file on its own inputs, all in one process, as ROOT is slow to start."""
    for path, values in zip(paths, inputs, strict=True):
        np.save(f"{path}.inputs.npy", values)
    run_root(f"SIGNAL_EFFICIENCY = {signal_efficiency}{_SCRIPT}", *paths)
    return [np.load(f"{path}.scores.npy") for path in paths]
