"""The methods that XML is read and written for, by `Model.method`."""

from pytmva.tmva.xml import (
    cuts,
    foam,
    forest,
    function,
    hmatrix,
    likelihood,
    linear,
    neighbours,
    network,
    range_search,
    rules,
    svm,
)
from pytmva.tmva.xml.base import Format

FORMATS = {
    "BDT": Format(forest.read_bdt, forest.write_forest),
    "DT": Format(forest.read_dt, forest.write_forest),
    "RandomForest": Format(None, forest.write_forest),
    "Fisher": Format(linear.read_fisher, linear.write_fisher),
    "KNN": Format(neighbours.read_knn, neighbours.write_knn),
    "PDEFoam": Format(None, foam.write_foam),
    "PDERS": Format(range_search.read_pders, range_search.write_pders),
    "LD": Format(linear.read_ld, linear.write_ld),
    "Cuts": Format(cuts.read_cuts, cuts.write_cuts),
    "FDA": Format(function.read_function, function.write_function),
    "HMatrix": Format(hmatrix.read_hmatrix, hmatrix.write_hmatrix),
    "Likelihood": Format(likelihood.read_likelihood, likelihood.write_likelihood),
    "RuleFit": Format(rules.read_rules, rules.write_rules),
    "SVM": Format(svm.read_svm, svm.write_svm),
    "MLP": Format(network.read_mlp, network.write_mlp),
    "TMlpANN": Format(None, network.write_mlp),
    "CFMlpANN": Format(None, network.write_mlp),
    "Perceptron": Format(None, network.write_mlp),
    "DL": Format(network.read_dl, network.write_dl),
    "DNN": Format(None, network.write_dl),
}
