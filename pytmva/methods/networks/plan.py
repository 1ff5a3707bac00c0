"""What to train and how, whichever method's options asked for it."""

from typing import Literal, NamedTuple

from pytmva.data.sample import Task
from pytmva.methods.networks.architecture import Layer, Loss
from pytmva.methods.networks.starts import Start
from pytmva.methods.networks.updates import Optimiser
from pytmva.predictors.network import Output


class Phase(NamedTuple):
    """A stretch of training, which starts from the best network of the one before."""

    optimiser: Optimiser | Literal["BFGS"]
    epochs: int
    batch_size: int = 1
    rate: float = 0.0
    rate_decay: float = 0.0
    """The share by which the learning rate falls in each epoch."""
    one_cycle: bool = False
    """The rate rises to its value, and then falls to 0."""
    momentum: float = 0.0
    memory: int = 0
    """How many steps BFGS remembers."""
    l1: float = 0.0
    l2: float = 0.0
    shrinkage: float = 0.0
    regulator_updates: int = 0
    dropout: tuple[float, ...] = ()
    """For the inputs of each layer in turn."""
    averages: bool = False
    """Keep the mean of the recent parameters in place of the last."""
    test_rate: int = 1
    patience: int | None = None
    """Stop after so many tests in a row that improve on the best loss by no more than `gain`."""
    gain: float = 0.0
    """In regression, where losses differ by powers of ten, it is a share of the loss."""
    last_epoch: int | None = None
    """Stop here, in the middle of the schedule for all the `epochs`."""


class Plan(NamedTuple):
    layers: tuple[Layer, ...]
    loss: Loss
    output: Output
    phases: tuple[Phase, ...]
    start: Start
    hold_out: float
    """The share of training events for validation, if there is no validation sample."""
    keeps_last: bool
    """The validation loss does not choose the epoch."""


def ending(task: Task, entropy: bool, two_class_output: Output) -> tuple[Loss, Output]:
    """Return the loss, which is the cross-entropy or the squared error, and the output function."""
    if task == "Regression":
        return "squared error", "identity"
    if task == "Multiclass":
        return "softmax cross-entropy" if entropy else "softmax squared error", "softmax"
    return "cross-entropy" if entropy else "squared error", two_class_output
