"""TMVA's dialect: its classes, its option strings and its files."""
