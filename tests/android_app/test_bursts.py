"""A burst is fixed work on any core, less the interrupts that are charged to its thread."""

import pytest

from tests.android_app.jvm import SOURCES, TEST_SOURCES, compile_java, run_java
from tracemix.replayer.plan_file import write_plan

BURST_NS = 2_000_000
ITERATIONS = 1_000_000


@pytest.fixture(scope="module")
def burst(need, tmp_path_factory):
    """The iterations and the CPU time of a burst, whose reference speed is 2 ns an iteration."""
    need("javac")
    folder = tmp_path_factory.mktemp("core")
    classes = compile_java([SOURCES / "engine", TEST_SOURCES / "core"], folder)
    write_plan({"iterations_per_s": 500_000_000, "cpu": "work"}, folder / "plan")

    def run(first_ns=2, later_ns=2, charged_ns=0, absent_ns=0):
        settings = BURST_NS, first_ns, later_ns, charged_ns, absent_ns
        done = run_java([classes], "org.tracemix.engine.VirtualCore", folder / "plan", *settings)
        assert done.returncode == 0, done.stderr
        iterations, given_ns, true_ns = map(int, done.stdout.split())
        assert given_ns == true_ns
        return iterations, true_ns

    return run


@pytest.mark.parametrize("each_ns", [1, 2, 20])
def test_a_faster_or_slower_core_does_the_same_work(burst, each_ns):
    assert burst(each_ns, each_ns) == (ITERATIONS, ITERATIONS * each_ns)


def test_a_core_that_slows_down_does_the_same_work_but_for_one_slice(burst):
    assert burst(2, 4)[0] == pytest.approx(ITERATIONS, abs=4000)


def test_interrupts_that_the_thread_is_charged_count_as_work(burst):
    iterations, cpu_ns = burst(charged_ns=20_000)
    assert cpu_ns == pytest.approx(BURST_NS, abs=100)
    assert iterations < 0.9 * ITERATIONS


@pytest.mark.parametrize("absent_ns", [20_000, 3_000_000])
def test_time_without_a_core_is_no_work(burst, absent_ns):
    assert burst(absent_ns=absent_ns) == (ITERATIONS, BURST_NS)
