"""Every kind of worker, counted exactly and weighed as it weighs itself."""

import socket
import statistics

import pytest
from support.jobs import WORK, own_sizes, run, script
from support.projects import edits, heavy, mib

linux = pytest.mark.linux
LOADER = "list(DataLoader(work.Clips(), num_workers=2, collate_fn=list))"
TORCH = "import work; from torch.utils.data import DataLoader"
KINDS = {
    "Pool": "mp.Pool(3).map(work.weigh, range(30))",
    "Process": "q = mp.Queue(); [mp.Process(target=work.put, args=[q]).start() for _ in 'abc']; q.get()",
    "ProcessPoolExecutor": "list(__import__('concurrent.futures').futures.ProcessPoolExecutor(3).map(work.weigh, range(30)))",
}


def check(project, report, kind, count, method):
    (group,) = report["groups"]
    assert (group["kind"], group["count"], group["start_method"]) == (kind, count, method)
    assert (report["mode"], group["file"]) == ("live", "train.py")
    assert len(own_sizes(project)) == count
    own = statistics.mean(own_sizes(project))
    assert group["worker"]["private_bytes"] == pytest.approx(own, rel=0.03)
    assert not (project.root / "trained").exists()
    return group


@linux
@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_the_standard_librarys_workers(project, python, kind, method):
    project.write(work=WORK, train=script(KINDS[kind]))
    env = {"FORKED": "1" * (method != "spawn")}
    report = run(project, "--start-method", method, python=python, env=env)
    assert check(project, report, kind, 3, method)["line"] == 4
    assert report["entries"] == ["work:put" if kind == "Process" else "work:weigh"]
    assert (report["projection"]["workers"], report["projection"]["workers_source"]) == (3, "job")


@linux
def test_joblib(project):
    body = "joblib.Parallel(2)(joblib.delayed(work.weigh)(n) for n in range(20))"
    report = run(project.write(work=WORK, train=script(body, "import work, joblib")))
    group = check(project, report, "joblib", 2, "spawn")
    assert report["entries"] == ["work:weigh"]
    assert mib(report, group["imports"]["unpickling"]) == pytest.approx(30, abs=3)


@linux
@pytest.mark.parametrize(
    "method", ["spawn", *(pytest.param(m, marks=pytest.mark.slow) for m in ("forkserver", "fork"))]
)
@pytest.mark.slow
def test_a_data_loader(project, method):
    project.write(work=WORK, train=script(LOADER, TORCH))
    # Under forkserver the default run would start the job twice, to measure a preload.
    flags = ("--start-method", method, "--results", "2" if method == "forkserver" else "1")
    report = run(project, *flags, env={"FORKED": "1" * (method != "spawn")})
    check(project, report, "DataLoader", 2, method)
    assert report["entries"] == ["work:Clips"]


@linux
@pytest.mark.slow
def test_a_data_loader_of_torch_1_5(project, allennlp_python):
    project.write(work=WORK, train=script(LOADER, TORCH))
    report = run(project, "--start-method", "spawn", python=allennlp_python)
    check(project, report, "DataLoader", 2, "spawn")


@linux
@pytest.mark.slow
def test_the_ranks_of_torch_spawn_are_not_workers(project):
    head = f"{TORCH}; import torch.multiprocessing\ndef rank(index): time.sleep(index); mp.set_start_method('fork', True); {LOADER}"
    project.write(work=WORK, train=script("torch.multiprocessing.spawn(rank, nprocs=2)", head))
    report = run(project, env={"FORKED": "1"})
    check(project, report, "DataLoader", 4, "fork")
    assert (report["projection"]["ranks"], report["projection"]["workers"]) == (2, 2)


@linux
@pytest.mark.slow
def test_torchrun_with_two_gloo_ranks(project):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    body = f"torch.distributed.init_process_group('gloo')\n{LOADER}"
    project.write(work=WORK, train=script(body, f"{TORCH}; import torch.distributed"))
    launcher = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    env = {"FORKED": "1", "GLOO_SOCKET_IFNAME": "lo"}
    report = run(project, command=[*launcher.split(), "train.py"], env=env)
    group = check(project, report, "DataLoader", 4, "fork")
    projection = report["projection"]
    assert (projection["ranks"], projection["workers"]) == (2, 2)
    parts = projection["parent_bytes"] + 2 * group["worker"]["private_bytes"]
    assert projection["total_bytes"] == pytest.approx(2 * parts + projection["shared_bytes"], abs=9)


def test_imports_are_split_by_when_they_ran(project):
    project.write(first=heavy(40), late=heavy(10), job=heavy(20) + "def work(n):\n    import late")
    body = "model = b'x' * (100 << 20)\nimport job\nmp.Pool(2).map(job.work, range(9))\nfirst"
    report = run(project.write(train=script(body, "import first")), "--start-method", "spawn")
    (group,) = report["groups"]
    sizes = [mib(report, group["imports"][phase]) for phase in ("script", "unpickling", "work")]
    assert sizes == pytest.approx([40, 20, 10], abs=4)
    assert report["projection"]["parent_bytes"] > 160 << 20
    assert 0 < group["startup_seconds"] <= group["worker"]["seconds"]
    assert (group["count"], edits(report)) == (2, [("train.py", 2, "defer")])


def test_groups_idle_workers_and_what_if(project):
    body = "idle = mp.Pool(3)\nmp.Pool(2).apply(work.weigh)"
    project.write(work=WORK, train=script(body))
    report = run(project, "--save", "job.json")
    assert [(g["line"], g["count"]) for g in report["groups"]] == [(4, 3), (5, 2)]
    assert report["projection"]["workers"] == 5
    again = project.report("job.json", "--workers", "50")
    assert (again["groups"], again["projection"]["workers"]) == (report["groups"], 50)
    assert "train.py:5  Pool" in project.run("job.json").out
    assert "`train.py:5` Pool" in project.run("job.json", "--format", "markdown").out


@pytest.mark.parametrize(
    "target",
    ["work.weigh", "time.sleep, args=[600]"],
    ids=["returns", "never sends"],
)
@pytest.mark.slow
def test_a_process_without_a_queue(project, target):
    project.write(work=WORK, train=script(f"p = mp.Process(target={target}); p.start(); p.join()"))
    report = run(project, "--start-method", "spawn")
    assert mib(report, report["groups"][0]["worker"]) > 30
    assert not (project.root / "trained").exists()


def test_a_pipes_first_message_is_a_result(project):
    head = "def serve(pipe):\n    while True: pipe.send(pipe.recv())"
    body = "ends = [mp.Pipe() for _ in 'ab']\n[mp.Process(target=serve, args=[e[1]]).start() for e in ends]\nends[0][0].send(1); ends[0][0].recv()"
    report = run(project.write(train=script(body, head)))
    assert report["groups"][0]["count"] == 2
    assert not (project.root / "trained").exists()


@pytest.mark.slow
def test_other_commands_take_a_live_trace(project):
    project.write(work=WORK, big=heavy(20))
    project.write(train=script("mp.Pool(1).apply(getattr(work, 'weigh')); big", "import work, big"))
    run(project, "--start-method", "spawn", "--save", "job.json")
    assert project.report("why", "big", "job.json")["routes"][0]["line"] == 2
    assert project.run("graph", "job.json", "-o", "job.dot").status == 0
    assert project.report("diff", "job.json", "job.json")["gained"] == []
    assert project.run("init", "job.json").status == 0
    assert "work:weigh" in "".join(path.read_text() for path in project.root.glob("*.toml"))
    fixed = project.report("fix", "job.json", "--write")
    assert [edit["names"] for edit in fixed["plan"]["edits"]] == [["big"]]


@pytest.mark.posix
def test_a_symlinked_script_goes_by_its_real_name(project):
    project.write(work="", train=script("mp.Pool(1).map(abs, [1])"))
    (project.root / "go").symlink_to("train.py")
    assert [group["file"] for group in run(project, command=["go"])["groups"]] == ["train.py"]


def test_workers_that_threads_start_at_the_same_moment(project, python):
    """Dask starts each of its workers from a thread of its own."""
    train = """
        import multiprocessing, sys, threading

        def start(process):
            together.wait()
            process.start()

        if __name__ == "__main__":
            sys.setswitchinterval(1e-6)
            together = threading.Barrier(6)
            made = [multiprocessing.get_context("spawn").Process(target=int) for _ in range(6)]
            for each in made:
                threading.Thread(target=start, args=[each]).start()
    """
    report = run(project.write(train=train), "--timeout", "30", python=python)
    (group,) = report["groups"]
    assert (group["started"], group["results"]["count"]) == (6, 6)
