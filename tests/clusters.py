"""A pool of two processes, and work that they and Dask's workers can import."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from pytmva import _executors
from pytmva.errors import DataError, warn


def process_pool(**options):
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), **options)


def divide(shared, item):
    if item < 1:
        warn(f"{item} is small.")
    if item == 0:
        raise DataError("Cannot divide by zero.")
    return shared // item


class Traveller:
    """Notes in a folder each process in which it is unpickled."""

    def __init__(self, folder):
        self.folder = folder

    def __setstate__(self, state):
        self.__dict__.update(state)
        with (self.folder / "arrivals").open("a") as file:
            file.write(f"{os.getpid()}\n")


def die_once(traveller, deadly):
    if deadly and not (mark := traveller.folder / "died").exists():
        mark.touch()
        os._exit(1)
    return os.getpid()


def kept():
    return list(_executors._kept)
