import pytest
from msgspec.structs import replace
from support.projects import GUARD, MIB, Project

from importweight import Cost, UsageError, analyze
from importweight.capture.process.paging import Volume, read_paging_file
from importweight.findings.verdict import commit_hint, describe_fit
from importweight.model.machine import Machine, Python
from importweight.model.trace import Entry, Failure

GIB = 1024 * MIB


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    measured = Project(tmp_path_factory.mktemp("p")).write(train=GUARD).measure()
    machine = Machine(cpus=6, available_bytes=1000 * MIB)
    worker = Cost(100 * MIB, GIB, 1.0)
    return replace(
        measured, worker=worker, shared_bytes=50 * MIB, machine=machine, platform="linux"
    )


def on(trace, **limits):
    return replace(trace, machine=replace(trace.machine, **limits))


def test_the_total_counts_ranks_parents_workers_and_shared_pages_once(trace):
    projection = analyze(trace, workers=3, ranks=2).projection
    assert projection.total_bytes == (2 * (100 + 3 * 100) + 50) * MIB
    assert (projection.verdict, projection.max_workers) == ("fits", 3)
    assert analyze(trace, workers=4, ranks=2).projection.verdict == "exceeds"


def test_without_a_count_the_cpus_stand_in(trace):
    projection = analyze(trace).projection
    assert (projection.workers, projection.workers_source) == (6, "cpus")


def test_swap_makes_it_tight_but_not_under_a_given_limit(trace):
    swapping = on(trace, swap_bytes=GIB)
    assert analyze(swapping, workers=12).projection.verdict == "tight"
    assert analyze(swapping, workers=12, limit="1000MiB").projection.verdict == "exceeds"


def test_strict_overcommit_judges_by_commit_without_shared_pages(trace):
    report = analyze(on(trace, commit_bytes=3 * GIB), workers=2)
    assert (report.metric, report.projection.total_bytes) == ("commit", 3 * GIB)
    assert report.projection.verdict == "fits"


def test_a_cgroup_binds_under_strict_overcommit_too(trace):
    confined = on(trace, commit_bytes=100 * GIB, available_source="cgroup", swap_bytes=100 * MIB)
    projections = [analyze(confined, workers=n).projection for n in (8, 9, 10)]
    assert [each.verdict for each in projections] == ["fits", "tight", "exceeds"]
    assert {(p.limit_source, p.max_workers, p.worker_bytes) for p in projections} == {
        ("cgroup", 8, GIB)
    }
    assert analyze(on(confined, commit_bytes=3 * GIB)).projection.limit_source == "commit"
    assert analyze(on(confined, available_bytes=MIB), workers=0).projection.verdict == "exceeds"


def test_no_worker_fits_that_is_larger_than_a_process_may_be(trace):
    limited = on(trace, process_limit_bytes=GIB - 1)
    report = analyze(limited, workers=1)
    assert (report.projection.verdict, report.projection.max_workers) == ("exceeds", 0)
    assert [("ulimit" in each.message, each.severity) for each in report.findings] == [
        (True, "error")
    ]
    assert analyze(limited, workers=1, limit="1GiB").projection.verdict == "fits"
    assert analyze(on(trace, process_limit_bytes=9 * GIB), workers=1).findings == ()


def made_by(trace, runtime, version):
    entries = (Entry(runtime, role="runtime"),) if runtime else ()
    return replace(trace, entries=entries, python=Python("python", version))


@pytest.mark.parametrize(
    ("runtime", "version", "default", "most"),
    [
        ("multiprocessing.pool", "3.7.9", 128, 999),
        ("multiprocessing.pool", "3.9.1", 128, 60),
        ("multiprocessing.pool", "3.12.1", 128, 61),
        ("multiprocessing.pool", "3.13.0", 6, 999),
        ("concurrent.futures.process", "3.12.1", 61, 61),
        ("concurrent.futures.process", "3.14.0", 6, 61),
        ("torch.utils.data", "3.12.1", 6, 999),
        (None, "3.13.0", 6, 61),
    ],
)
def test_what_pools_start_and_what_windows_allows_them(trace, runtime, version, default, most):
    large = made_by(on(trace, all_cpus=128, commit_bytes=1000 * GIB), runtime, version)
    assert analyze(large).projection.max_workers == 999
    windows = replace(large, platform="win32")
    report = analyze(windows)
    assert (report.projection.workers, report.projection.max_workers) == (default, most)
    assert report.plan.max_workers == most
    words = describe_fit(analyze(windows, workers=62).projection)
    assert (f"Windows allow only {most}." in words) == (most < 62)


def test_the_hint_leaves_out_what_the_allocator_reserved_at_the_start(trace):
    weightless = tuple(replace(each, own=Cost(0, 0, 0.0)) for each in trace.modules[1:])
    library = replace(trace.modules[0], own=Cost(90 * MIB, 300 * MIB, 0.0))
    worker = Cost(100 * MIB, GIB + 310 * MIB, 1.0)
    assert commit_hint(replace(trace, worker=worker, modules=(library, *weightless))) == 310 * MIB


def test_an_incomplete_trace_never_fits(trace):
    failed = replace(trace, failure=Failure("timeout", "Stopped."))
    assert analyze(failed, workers=1).projection.verdict == "unknown"
    assert analyze(failed, workers=99).projection.verdict == "exceeds"


def test_linux_commit_is_a_hint_and_no_windows_figure(trace):
    library = replace(trace.modules[0], own=Cost(90 * MIB, GIB - 20 * MIB, 0.0))
    far = replace(trace, modules=(library, *trace.modules[1:]))
    assert any("so measure there too" in note for note in analyze(far).notes)
    close = replace(trace, worker=Cost(100 * MIB, 110 * MIB, 1.0))
    assert not any("Windows" in note for note in analyze(close).notes)


def test_macos_has_no_commit(trace):
    macos = replace(trace, platform="darwin", worker=Cost(100 * MIB, None, 1.0))
    assert analyze(macos).plan.worker.commit_bytes is None
    with pytest.raises(UsageError, match="does not report commit"):
        analyze(macos, metric="commit")


@pytest.mark.parametrize(
    ("setting", "volume", "name", "most_gib"),
    [
        (["?:\\pagefile.sys"], (1000, 500), "automatic", 24),
        (["C:\\pagefile.sys 0 0"], (1000, 500), "system-managed", 24),
        (["C:\\pagefile.sys"], (1000, 500), "system-managed", 24),
        (["C:\\pagefile.sys 0 0"], (80, 50), "system-managed", 10),
        (["C:\\pagefile.sys 0 0"], (1000, 3), "system-managed", 7),
        (["C:\\pagefile.sys 4096 8192"], (1000, 500), "custom", 8),
        (["C:\\pagefile.sys 4096 4096", ""], (1000, 500), "custom", 4),
        (["C:\\pagefile.sys 2048 4096", "D:\\pagefile.sys 2048 6144"], (99, 50), "custom", 10),
        ([""], (1000, 500), "none", 0),
        ([], (1000, 500), "none", 0),
        (None, (1000, 500), "unknown", 4),
        (["nonsense"], (1000, 500), "unknown", 4),
    ],
)
def test_the_verdict_for_each_form_of_the_paging_file(trace, setting, volume, name, most_gib):
    size = 0 if name == "none" else 4
    drive = Volume(volume[0] * GIB, volume[1] * GIB)
    paging = read_paging_file(setting, size * GIB, 8 * GIB, lambda letter: drive)
    assert (paging.setting, paging.maximum_bytes) == (name, most_gib * GIB)
    windows = replace(on(trace, commit_bytes=5 * GIB, paging_file=paging), platform="win32")
    last = 4 + most_gib - size  # A worker and the parent commit 1 GiB each.
    fits, edge, over = (analyze(windows, workers=n) for n in (4, last, last + 1))
    assert (fits.projection.verdict, fits.projection.paging_file_bytes) == ("fits", None)
    assert edge.projection.verdict == ("tight" if most_gib > size else "fits")
    assert over.projection.verdict == "exceeds"
    assert over.projection.paging_file_bytes == (most_gib + 1) * GIB
    assert f"paging file of {most_gib + 1}.0 GiB" in over.findings[0].message
