"""The learning rates at which AdaBoost's steps go too far."""

from pytmva.errors import warn


def overshoots(option: str, beta: float, votes: bool, growth: float) -> bool:
    """Tell whether a step failed to lower the loss, and if so warn.

    `growth` is the factor on the summed weights, which are that loss. For votes the best step has
    a beta of 1, and twice that undoes its gain. For purities the best depends on the events, but
    up to 1 is always safe.
    """
    too_far = beta >= 2 if votes else beta > 1 and growth > 1.0001
    if too_far:
        warn(
            f"With {option}={beta:g}, boosting overshoots: its steps do not lower the loss, and "
            "the result can be worse than chance. Use at most 1."
        )
    return too_far
