import subprocess
import sys

import pytest

import pytmva
from pytmva.errors import OptionError, PytmvaWarning
from pytmva.tmva.config import VariablePlotting
from pytmva.tmva.namespace import TMVA, gConfig


def test_the_names_that_scripts_use():
    TMVA.Tools.Instance()
    assert (TMVA.Factory, TMVA.DataLoader) == (pytmva.Factory, pytmva.DataLoader)
    assert TMVA.Types.kBDT == "BDT"
    assert TMVA.gConfig() is TMVA.Config.Instance() is gConfig()


def test_misspelt_names_are_refused():
    with pytest.raises(AttributeError, match="Did you mean 'Factory'"):
        _ = TMVA.Factroy
    with pytest.raises(AttributeError, match="fWeightFileDirectory"):
        gConfig().GetIONames().fWeightFileDirectory = "x"
    with pytest.raises(AttributeError, match="Did you mean 'fNbins1D'"):
        gConfig().GetVariablePlotting().fNBins1d = 20


def test_plot_settings_are_accepted_and_reported():
    with pytest.warns(PytmvaWarning, match="no effect in pytmva: fTimesRMS"):
        VariablePlotting().fTimesRMS = 4
    with pytest.raises(OptionError, match="fNbins1D takes a whole number from 1"):
        VariablePlotting().fNbins1D = 0


def test_the_reader_loads_no_training_code():
    script = "import sys, pytmva.tmva.namespace as n; n.TMVA.Reader(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pytmva.tmva.reader" in loaded
    assert not {"pytmva.training", "pytmva.methods", "uproot", "rich"} & set(loaded)
