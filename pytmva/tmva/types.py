"""TMVA's constants."""


class Types:
    """Method kinds are the names that `BookMethod` takes; the others are TMVA's numbers."""

    kBDT = "BDT"
    kBNN = "BNN"
    kBayesClassifier = "BayesClassifier"
    kBoost = "Boost"
    kCFMlpANN = "CFMlpANN"
    kCategory = "Category"
    kCrossValidation = "CrossValidation"
    kCuts = "Cuts"
    kDL = "DL"
    kDNN = "DNN"
    kDT = "DT"
    kFDA = "FDA"
    kFisher = "Fisher"
    kHMatrix = "HMatrix"
    kKDE = "KDE"
    kKNN = "KNN"
    kLD = "LD"
    kLikelihood = "Likelihood"
    kMLP = "MLP"
    kMixture = "Mixture"
    kPDEFoam = "PDEFoam"
    kPDERS = "PDERS"
    kPerceptron = "Perceptron"
    kPyKeras = "PyKeras"
    kPyTorch = "PyTorch"
    kRandomForest = "RandomForest"
    kRuleFit = "RuleFit"
    kSVM = "SVM"
    kTMlpANN = "TMlpANN"

    kTraining = 0
    kTesting = 1
    kMaxTreeType = 2
    """A tree whose events are to be split between the samples."""
    kValidation = 3

    kClassification = 0
    kRegression = 1
    kMulticlass = 2
    kNoAnalysisType = 3

    kSignal = 0
    kBackground = 1
