import threading

import pytest

import genohmm as gh
from genohmm.report.meanwhile import meanwhile


@pytest.fixture(autouse=True)
def two_threads():
    before = gh.get_threads()
    gh.set_threads(2)
    yield
    gh.set_threads(before)


def test_jobs_run_during_the_block_and_end_with_it():
    meeting, done = threading.Barrier(2, timeout=30), []
    with meanwhile(meeting.wait, lambda: done.append(1)):
        meeting.wait()
    assert done == [1]


def test_with_one_thread_the_jobs_come_first():
    gh.set_threads(1)
    done = []
    with meanwhile(lambda: threading.Event().wait(0.05), lambda: done.append(1)):
        assert done == [1]


def test_a_job_that_fails_fails_the_block():
    with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0):
        pass
