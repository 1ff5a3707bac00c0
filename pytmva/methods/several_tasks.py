"""What the methods that fit any task with one engine share."""

from dataclasses import dataclass, replace
from typing import Self, get_args

from pytmva.data.sample import Task
from pytmva.methods.base import MethodOptions
from pytmva.options import option
from pytmva.transforms.requests import AUTOMATIC

ALL_TASKS: tuple[Task, ...] = get_args(Task)


@dataclass(frozen=True, kw_only=True)
class TaskOptions(MethodOptions):
    transformations: str = option(
        "VarTransform",
        "Auto",
        "Transform the variables first, with a chain such as G,D.",
        tmva="None",
    )

    def for_task(self, task: Task) -> Self:
        """Settle what follows from the task."""
        chain = AUTOMATIC.get(self.transformations) if task == "Classification" else None
        return replace(self, transformations=chain or self.transformations)
