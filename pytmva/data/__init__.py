"""From trees and formulas to training, validation and test samples."""
