"""TMVA's XML weight files, read and written."""
