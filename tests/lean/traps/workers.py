"""Other ways to start workers and to hand them their work, and the arrays that they get."""

from textwrap import dedent

from lean.traps.parts import script, work
from support.lean_programs import Program

PLAIN = work("""
    import big
    def plot():
        return big.size()
    def rare(n):
        return -n
""")


def job(body, data=None, top="", **options):
    files = {"data": data} if data else PLAIN
    return Program({**files, "train": script(body, top)}, **options)


def arrays(make, rare):
    """The parent makes `held`, and a pool's initializer keeps it as `HELD`."""
    data = "import numpy\ndef keep(held):\n    global HELD\n    HELD = held\n" + dedent(rare)
    body = dedent(make) + dedent("""
        with spawn.Pool(1, data.keep, (held,)) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
    """)
    return Program(work(data, train=script(body, "import numpy")))


PROGRAMS = {
    "a process answers through a pipe": job(
        """
        ours, theirs = spawn.Pipe()
        process = spawn.Process(target=data.serve, args=(theirs,))
        process.start()
        theirs.close()
        for n in [1, 2, 3]:
            ours.send(n)
            print(ours.recv())
        ours.send(None)
        process.join()
        """,
        """
        def serve(pipe):
            for n in iter(pipe.recv, None):
                pipe.send(n * 2)
        """,
    ),
    "a process is sent a function through a queue": job(
        """
        tasks, results = spawn.Queue(), spawn.Queue()
        spawn.Process(target=data.serve, args=(tasks, results), daemon=True).start()
        for function in [data.small, data.is_module]:
            tasks.put(function)
            print(results.get(timeout=20))
        """,
        """
        import big
        def small():
            return 1
        def is_module():
            return type(big).__name__
        def serve(tasks, results):
            while True:
                results.put(tasks.get()())
        """,
        skipped=(),
    ),
    "two processes meet at a barrier and count": job(
        """
        barrier, count = spawn.Barrier(2), spawn.Value("i", 0)
        both = [spawn.Process(target=data.meet, args=(barrier, count)) for _ in range(2)]
        for each in both:
            each.start()
        for each in both:
            each.join()
        print(count.value, [each.exitcode for each in both])
        """,
        """
        def meet(barrier, count):
            barrier.wait(20)
            with count.get_lock():
                count.value += 1
        """,
    ),
    "a manager holds the results": job(
        """
        with spawn.Manager() as manager, spawn.Pool(1) as pool:
            seen = manager.dict()
            pool.starmap(data.note, [(seen, n) for n in range(4)])
            print(dict(seen))
        """,
        """
        def note(seen, n):
            seen[n] = n * n
        """,
        skipped=(),
    ),
    "an executor's late task raises an error of a library": job(
        """
        with ProcessPoolExecutor(1, spawn) as pool:
            for future in [pool.submit(data.load, n) for n in range(6)]:
                print(repr(future.exception()))
        """,
        """
        from big import Error
        def load(n):
            if n == 4:
                raise Error(n)
        """,
        top="from concurrent.futures import ProcessPoolExecutor",
    ),
    "workers are replaced after the parent changes its folder": job(
        """
        with spawn.Pool(1, maxtasksperchild=1) as pool:
            print(pool.map(data.load, range(2), 1))
            os.chdir("..")
            print(pool.map(data.load, range(3), 1))
        """,
        top="import os",
    ),
    "a late task holds a class of a library as data": job(
        """
        with spawn.Pool(1) as pool:
            trainer.fit(pool.imap(data.load, [0, 1, Base, 3, Base(), 5]))
        """,
        """
        from big import Base
        def load(item):
            return type(item).__name__
        """,
        top="from big import Base",
        skipped=(),
    ),
    "the worker reads the thread variables that the script sets": job(
        """
        with spawn.Pool(2) as pool:
            trainer.fit(pool.imap(data.load, range(6)))
        """,
        """
        import os
        os.environ.setdefault("OMP_NUM_THREADS", "4")
        import numpy
        def load(n):
            return os.environ["OMP_NUM_THREADS"] if n in (2, 4) else n
        """,
    ),
    "the parent removes its temporary folder between two pools": job(
        """
        for _ in range(2):
            with tempfile.TemporaryDirectory() as scratch:
                tempfile.tempdir = scratch
                with spawn.Pool(1, len, (b"x" * 300_000,)) as pool:
                    print(pool.map(data.load, range(6)), os.listdir(scratch))
                tempfile.tempdir = None
        """,
        top="import os, tempfile",
    ),
    "the parent changes an array between two pools": job(
        """
        weights = numpy.zeros(1 << 20)
        for epoch in range(3):
            weights[12345] = epoch
            with spawn.Pool(1, data.keep, (weights,)) as pool:
                print(pool.map(data.load, range(3)))
        """,
        """
        def keep(weights):
            global WEIGHTS
            WEIGHTS = weights
        def load(n):
            return float(WEIGHTS.sum())
        """,
        top="import numpy",
    ),
    "two equal arrays stay apart when one is written": arrays(
        "held = [numpy.zeros(1 << 20), numpy.zeros(1 << 20)]",
        """
        def rare(n):
            HELD[0][:] = n
            return HELD[1].sum()
        """,
    ),
    "an array and its view arrive as two copies": arrays(
        """
        whole = numpy.zeros(1 << 21)
        held = [whole, whole[: 1 << 20], whole]
        """,
        """
        def rare(n):
            HELD[0][0] = n
            return HELD[1][0], HELD[2][0]
        """,
    ),
    "the worker grows its array in place": arrays(
        "held = {'buffer': numpy.zeros(1 << 20)}",
        """
        def rare(n):
            try:
                HELD["buffer"].resize(n << 20, refcheck=False)
            except ValueError as error:
                return str(error)
            return len(HELD["buffer"])
        """,
    ),
    "the worker writes to an array that was read-only in the parent": arrays(
        """
        held = numpy.frombuffer(bytes(8 << 20))
        """,
        """
        def rare(n):
            HELD[0] += n
            return HELD[0]
        """,
    ),
    "the worker normalizes a slice of a read-only memmap in place": arrays(
        """
        numpy.save("samples.npy", numpy.ones((1024, 1024)))
        held = numpy.load("samples.npy", mmap_mode="r")
        """,
        """
        def rare(n):
            row = HELD[n]
            try:
                row /= 2
            except ValueError as error:
                return str(error)
            return row.sum(), type(row).__name__, HELD.filename, HELD.mode
        """,
    ),
    "masked, record and big-endian arrays keep their kind": arrays(
        """
        numbers = numpy.arange(1 << 20)
        held = [numpy.ma.masked_less(numbers, 5), numpy.rec.fromarrays([numbers]), numbers.astype(">i8"), numbers.astype("M8[s]")]
        """,
        """
        def rare(n):
            return [(type(each).__name__, str(each.dtype), str(each[n])) for each in HELD]
        """,
    ),
    "strided and transposed arrays keep their order in memory": arrays(
        """
        cube = numpy.arange(1 << 21).reshape(128, 128, 128)
        held = [cube.T, cube.transpose(1, 0, 2), cube[::-1], cube.T[::2], numpy.broadcast_to(cube[0], cube.shape)]
        """,
        """
        def rare(n):
            return [(each.strides, int(each.ravel("K")[200])) for each in HELD]
        """,
    ),
    "the parent deletes a memmap's file once the pool is made": job(
        """
        numpy.save("cache.npy", numpy.ones(1 << 20))
        cache = numpy.load("cache.npy", mmap_mode="r")
        with ProcessPoolExecutor(1, spawn, data.keep, (cache,)) as pool:
            results = pool.map(data.load, range(6))
            del cache
            os.remove("cache.npy")
            trainer.fit(results)
        """,
        """
        def keep(cache):
            global CACHE
            CACHE = cache
        def load(n):
            return float(CACHE[n])
        """,
        top="import os, numpy\nfrom concurrent.futures import ProcessPoolExecutor",
    ),
    "the parent drops a lock and an array once the process has started": job(
        """
        results = spawn.SimpleQueue()
        process = spawn.Process(target=data.total, args=(spawn.Lock(), numpy.ones(1 << 20), results))
        process.start()
        process.join()
        print(process.exitcode, None if results.empty() else results.get())
        """,
        """
        def total(lock, numbers, results):
            with lock:
                results.put(float(numbers.sum()))
        """,
        top="import numpy",
    ),
    "a loader made later at the same place sends another setting": job(
        """
        for mode in ["small", "is_module"]:
            with spawn.Pool(1) as pool:
                print(pool.map(data.Load(mode), range(3)))
        """,
        """
        import big
        class Load:
            def __init__(self, mode):
                self.mode = mode
            def __call__(self, n):
                return getattr(self, self.mode)()
            def small(self):
                return 1
            def is_module(self):
                return type(big).__name__
        """,
        skipped=(),
    ),
}
