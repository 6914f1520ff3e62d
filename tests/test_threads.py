import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from idmfast import IBM, IDM, log_normalizer, probability_bounds, threads
from idmfast._kernels.parallel import thread_count


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def large_answers(seed=0):
    rng = np.random.default_rng(seed)
    short, long = rng.random((200_003, 5)), rng.random((3, 600_001))
    pairs = rng.integers(0, 5, (2, 200_000))
    return [
        *(np.array(probability_bounds(counts)) for counts in (short, long)),
        *(log_normalizer(alpha) for alpha in (short, long)),
        np.array(IBM(short[:3000, :1], failures=[1, 50]).credible_interval()),
        np.array(IDM(sparse.csr_array(short)).take(*pairs)),
    ]


def test_results_do_not_depend_on_the_thread_count(eight_cores):
    with threads(1):
        expected = large_answers()
    for n in (2, 7):
        with threads(n):
            assert all(map(np.array_equal, large_answers(), expected))


def test_concurrent_callers_agree():
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(large_answers, [1] * 3)
    assert all(all(map(np.array_equal, first, other)) for other in others)


def test_what_sets_the_limit(eight_cores, monkeypatch):
    assert thread_count() == 8
    for setting, expected in [("3", 3), ("2,1", 2), ("99", 8), ("", 8), ("0", 8)]:
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert thread_count() == expected
    with threads(2):
        with pytest.raises(KeyError), threads(5):
            assert thread_count() == 5
            raise KeyError
        assert thread_count() == 2


@pytest.mark.parametrize("n", [0, -1, 1.5, None])
def test_a_bad_limit(n):
    with pytest.raises((TypeError, ValueError), match="n must"), threads(n):
        pass


def run_script(body):
    script = "import os, signal, numpy as np, idmfast\n" + textwrap.dedent(body)
    return subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_works_after_threads():
    status = run_script("""
        alpha = np.ones((1_000_000, 4))
        expected = idmfast.log_normalizer(alpha)
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(not np.array_equal(idmfast.log_normalizer(alpha), expected))
        os._exit(os.wait()[1] != 0)
    """)
    assert status == 0


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_ctrl_c_stops_a_call_that_would_take_minutes():
    status = run_script("""
        model = idmfast.IBM(np.full(20_000_000, 900.0), failures=800)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            model.credible_interval(method="shortest")
        except KeyboardInterrupt:
            os._exit(3)
    """)
    assert status == 3
