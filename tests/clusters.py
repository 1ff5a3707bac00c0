"""Executors with two workers on this machine, and work that they can import."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from pytmva import _executors
from pytmva.errors import DataError, warn


def process_pool(**options):
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), **options)


@contextmanager
def dask_cluster():
    """Yield a client of two worker processes on loopback."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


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
