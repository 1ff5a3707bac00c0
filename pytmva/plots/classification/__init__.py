"""What is shown of a job with signal and background."""
