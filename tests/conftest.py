"""Fixtures for the outside truths that tests compare with: reference files and real ROOT."""

import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import settings

import pytmva
from tests.clusters import dask_cluster, process_pool

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def _setting(name, purpose):
    if not os.environ.get(name):
        pytest.skip(f"set {name} to {purpose}")
    return os.environ[name]


@pytest.fixture(scope="session")
def reference():
    """The folder of reference data."""
    return Path(_setting("PYTMVA_REFERENCE_DATA", "the folder of reference data"))


@pytest.fixture(scope="session")
def run_root():
    """A function that runs a PyROOT script in the working folder and returns what it printed."""
    command = shlex.split(_setting("PYTMVA_ROOT_PYTHON", "a command that runs Python with ROOT"))

    def run(script, *arguments, **variables):
        done = subprocess.run(
            [*command, "-", *map(str, arguments)],
            input=script,
            capture_output=True,
            text=True,
            env=os.environ | variables,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def _cluster():
    with dask_cluster() as client:
        yield client


@pytest.fixture
def dask_client(_cluster):
    """The shared cluster's client, once any worker that a test killed has been replaced."""
    _cluster.wait_for_workers(2, timeout=60)
    return _cluster


@pytest.fixture(scope="module")
def _processes():
    with process_pool() as pool:
        yield pool


@pytest.fixture
def _threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    """Each kind of executor, with two workers."""
    name = "dask_client" if request.param == "dask" else f"_{request.param}"
    return request.param and request.getfixturevalue(name)


@pytest.fixture
def batch_slot(monkeypatch):
    """A function that puts this job in the cgroup condor/slot1, with these files of limits."""

    def enter(files):
        for name, text in (files | {"own": "0::/condor/slot1"}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(f"{text}\n")
        monkeypatch.setattr("pytmva._threads._CGROUPS", Path())
        monkeypatch.setattr("pytmva._threads._OWN_CGROUPS", Path("own"))

    return enter


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Run each test in an empty folder, and undo its choice of threads.

    What it prints does not depend on whether it is the first to need some compiled code.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pytmva._compile_cache._say_once", lambda text: None)
    yield
    pytmva.set_threads(None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Run Dask's tests last, so that no other has the cluster's threads beside it."""

    def needs_cluster(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return "dask_client" in item.fixturenames or given.get("executor") == "dask"

    items.sort(key=needs_cluster)


def pytest_sessionfinish(session):
    """CI has every oracle, so a skip there means that a check was silently lost."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("PYTMVA_FORBID_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
