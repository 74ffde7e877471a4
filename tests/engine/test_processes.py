import os
import signal
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import psutil
import pytest

from irtspec.engine.processes import run_all
from irtspec.engine.waiting import Waiting

SLOW = "import time; print('started', flush=True); time.sleep(30); open('finished', 'w')"


def test_an_interrupt_that_does_not_wake_the_main_thread_still_ends_the_processes(tmp_path):
    before, children = set(psutil.Process().children()), []
    first = threading.Lock()

    def interrupt_this_thread(number, line):
        if first.acquire(blocking=False):
            time.sleep(0.2)  # The main thread is asleep by then.
            children.extend(set(psutil.Process().children()) - before)
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        run_all([[sys.executable, "-c", SLOW]] * 4, os.environ, tmp_path, interrupt_this_thread)
    assert children
    assert not any(child.is_running() for child in children)
    assert list(tmp_path.iterdir()) == []


def test_an_interrupt_is_held_until_the_wait():
    reached = []
    with pytest.raises(KeyboardInterrupt), Waiting() as waiting:
        signal.raise_signal(signal.SIGINT)
        reached.append("wait")
        next(waiting.completed([Future()]))
    assert reached == ["wait"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_interrupt_after_the_wait_is_not_lost():
    with pytest.raises(KeyboardInterrupt), Waiting():
        signal.raise_signal(signal.SIGINT)


def test_a_repeated_interrupt_is_not_held():
    reached = []
    with pytest.raises(KeyboardInterrupt), Waiting():
        for number in range(2):
            signal.raise_signal(signal.SIGINT)
            reached.append(number)
    assert reached == [0]


def test_processes_run_from_any_thread_and_return_in_order(tmp_path):
    commands = [[sys.executable, "-c", f"print({number})"] for number in range(5)]
    with ThreadPoolExecutor(1) as thread:
        finished = thread.submit(run_all, commands, os.environ, tmp_path).result()
    assert [each.last_lines for each in finished] == list("01234")
