"""Running what may crash, hang or be killed, without taking the tests with it."""

import os
import resource
import traceback
import warnings

_ENDLESS = 300  # seconds of CPU time, far beyond any compiling


def signal_that_ends(work):
    """Work in a forked process, and return the signal that killed it, or 0. It must not raise."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # we have threads
        child = os.fork()
    if not child:
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_CPU, (_ENDLESS, _ENDLESS))
            work()
            os._exit(0)
        finally:
            os.write(2, traceback.format_exc().encode())
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status <= 0, "it raised: see what was captured"
    return -status
