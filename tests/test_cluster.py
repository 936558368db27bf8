"""Against a real scheduler and real workers, which can see neither the photos nor the model files."""

import os
import re
import socket
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import confined
import dask
import pytest
from certificates import self_signed
from manual import blocks
from nearly import same
from samples import PEOPLE, STRANGERS, blank, encoded, face, people_folder

import demiface
from demiface import demo, pipeline
from demiface.cluster import Cluster
from demiface.executors import dask_cluster

pytestmark = pytest.mark.slow

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@dataclass
class Farm:
    folder: Path
    forbidden: list
    options: tuple
    running: ExitStack
    deaths: int
    address: str = ""
    processes: dict = field(default_factory=dict)

    def start(self, name, *arguments):
        environment = {"DEMIFACE_MODELS": None, "OPENBLAS_NUM_THREADS": "1"}
        if name == "scheduler":
            environment["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "2s"
            environment["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = str(self.deaths - 1)
        command = "dask", *arguments, *LOOPBACK, *self.options
        started = confined.started(
            self.folder / name, *command, forbidden=self.forbidden, environment=environment
        )
        self.processes[name] = self.running.enter_context(started)

    def add_workers(self, *names):
        for name in names:
            self.start(name, "worker", self.address, "--nthreads", 1, "--no-nanny", "--name", name)
        for name in names:
            self.wait_for(name, "Registered to")

    def wait_for(self, name, pattern):
        deadline = time.monotonic() + 120
        while not (found := re.search(pattern, log := (self.folder / name / "errors").read_text())):
            assert self.processes[name].poll() is None and time.monotonic() < deadline, log
            time.sleep(0.05)
        return found


@contextmanager
def farm_in(folder, *workers, forbidden=(), options=(), deaths=4):
    """A task is given up when `deaths` workers have died with it."""
    with ExitStack() as running:
        farm = Farm(folder, forbidden, options, running, deaths)
        farm.start("scheduler", "scheduler", "--port", 0)
        farm.address = farm.wait_for("scheduler", r"Scheduler at: +(\S+)\n")[1]
        farm.add_workers(*workers)
        yield farm
    assert [line for name in farm.processes for line in confined.audited(folder / name, "refused")] == []


@pytest.fixture(scope="module")
def client_disk(tmp_path_factory):
    disk = tmp_path_factory.mktemp("client")
    people_folder(disk / "people")
    door = people_folder(disk / "door", PEOPLE + STRANGERS, (2, 4, 6))
    (door / "s10" / "torn.png").write_bytes(face("s10", 1).read_bytes()[:999])
    (door / "s5" / "wall.png").write_bytes(encoded(blank()))
    (door / "s6" / "gone.png").symlink_to("nowhere")
    return disk


@pytest.fixture(scope="module")
def farm(tmp_path_factory, client_disk, models):
    with farm_in(
        tmp_path_factory.mktemp("farm"), "a", "b", forbidden=[client_disk, models, demo.PHOTOS]
    ) as farm:
        yield farm


# Not the session's fixture, by which pytest would regroup the tests and start the cluster several times.
@pytest.mark.parametrize("kind", pipeline.NAMES)
def test_commands_give_the_same_lines_as_a_local_run(farm, client_disk, kind, run, models):
    def lines(gallery, *options):
        gallery, options = client_disk / f"{kind}-{gallery}", ("--json", "--models", models, *options)
        finished = [
            run("enrol", gallery, client_disk / "people", "--recipe", kind, *options),
            run("identify", gallery, client_disk / "door", *options),
            run("check", client_disk / "door" / "s10", "--recipe", kind, *options),
        ]
        assert [one.status for one in finished] == [0, 1, 1]
        return [one.lines for one in finished]

    assert lines("remote.db", "--cluster", farm.address) == same(lines("local.db"))


@pytest.mark.parametrize("way", ["--recipe deep", "--aligned --size 80x60 --method nn"])
def test_evaluate_gives_the_same_figures_as_a_local_run(farm, client_disk, run, tmp_path, way):
    arguments = "evaluate", client_disk / "people", "--enrol", 2, "--probes", 1, "--json", *way.split()
    local = run(*arguments, "--out", tmp_path / "local")
    remote = run(*arguments, "--out", tmp_path / "remote", "--cluster", farm.address)
    assert (local.status, remote.status) == (0, 0)
    assert remote.lines == same(local.lines) != []


def test_the_example_runs(farm, sample, capsys):
    exec(blocks("cluster.md", "python")[0].replace("tcp://127.0.0.1:8786", farm.address), {})
    assert "s10-drawn-mask.png ['s10']" in capsys.readouterr().out


def test_each_worker_loads_a_recipe_once(farm, models):
    def loaded():
        return os.getpid(), id(pipeline.choose("deep", models))

    seen = set()
    for _ in range(2):
        with Cluster(farm.address, "deep", models) as cluster:
            for worker in [*cluster._client.nthreads()] * 2:
                seen.add(cluster._send(loaded, workers=[worker]).result())
    assert sorted(process for process, _ in seen) == sorted(farm.processes[name].pid for name in "ab")


def test_a_worker_with_other_model_assets_is_refused(farm, monkeypatch):
    other = SimpleNamespace(spec=pipeline.RecipeSpec("classic"), template_fingerprint="of another release")
    monkeypatch.setattr(pipeline, "choose", lambda *_: other)
    with pytest.raises(demiface.UsageError, match="another release of the classic recipe"):
        Cluster(farm.address, "classic")


def test_it_behaves_as_an_executor(farm, tmp_path):
    def wait_for(file):
        while not file.exists():
            time.sleep(0.01)

    with Cluster(farm.address) as cluster:
        assert cluster.slots == 2
        assert list(cluster.map(pow, range(20), [2] * 20)) == [number**2 for number in range(20)]
        assert cluster.submit(dict, key=1, workers=[2]).result() == {"key": 1, "workers": [2]}
        assert cluster.submit(len, bytes(12_000_000)).result() == 12_000_000
        assert isinstance(cluster.submit(divmod, 1, 0).exception(), ZeroDivisionError)
        was_cancelled = cluster.submit(wait_for, tmp_path / "go").cancel()
        (tmp_path / "go").touch()
        assert was_cancelled
        many = [cluster.submit(bytes, 100_000) for _ in range(40)]
        for abandoned in many[::2]:
            time.sleep(0.003)  # to cancel at different stages; the outcome is the same at any of them
            abandoned.cancel()
        assert {len(kept.result()) for kept in many[1::2]} == {100_000}
        last = cluster.submit(time.sleep, 0.2)
    assert last.result(timeout=0) is None
    with pytest.raises(RuntimeError, match="after shutdown"):
        cluster.submit(int)


def test_a_worker_killed_midway_changes_nothing(farm, client_disk, staff_of):
    photos = [client_disk / "door"] * 2
    with demiface.Gallery(staff_of("deep")) as gallery:
        local = [line.to_dict() for line in gallery.identify_all(photos)]
        remote = []
        with Cluster(farm.address, "deep") as gallery.executor:
            for line in gallery.identify_all(photos):
                remote.append(line.to_dict())
                if len(remote) == 8:
                    farm.processes["a"].kill()
                if len(remote) == 24:
                    # The rest falls to a worker that joined after the model files were sent.
                    farm.add_workers("late")
                    farm.processes["b"].kill()
    assert remote == same(local)
    assert farm.processes["a"].wait(60) and farm.processes["b"].wait(60)


def test_tls_and_each_way_for_a_cluster_to_fail(tmp_path, monkeypatch):
    certificate, key = map(str, self_signed(tmp_path))
    options = "--protocol", "tls", "--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key
    exported = dict(re.findall(r"export (\w+)=(.+)", blocks("cluster.md", "sh")[1]))
    found = dask.config.collect_env({name: str(tmp_path / file) for name, file in exported.items()})
    credentials = dask.config.merge(
        dask.config.get("distributed.comm.tls"), found["distributed"]["comm"]["tls"]
    )
    with farm_in(tmp_path, options=options, deaths=2) as farm:
        assert farm.address.startswith("tls://")
        for address in farm.address, farm.address.replace("tls", "tcp"):
            with pytest.raises(demiface.UsageError, match="Cannot reach"):
                Cluster(address, patience=0.5)
        # From here on, the short patience applies to waiting for workers, and not to connecting.
        connect = dask_cluster._connect
        monkeypatch.setattr(dask_cluster, "_connect", lambda address, _: connect(address, 120))
        with dask.config.set({"distributed.comm.tls": credentials}):
            with pytest.raises(demiface.UsageError, match="No worker has joined"):
                Cluster(farm.address, patience=0.5)
            farm.add_workers("a", "b")
            cluster = Cluster(farm.address, patience=0.5)
        with cluster:
            assert cluster.submit(pow, 2, 5).result() == 32
            poisoned = cluster.submit(os._exit, 1).exception()
            assert (type(poisoned), poisoned.code) == (demiface.PhotoError, "worker_died")
            assert "every worker went away" in str(cluster.submit(int).exception())
            waiting = cluster.submit(int)
            farm.processes["scheduler"].kill()
            assert "the scheduler went away" in str(waiting.exception())


def test_an_address_without_a_scheduler_is_named(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(demiface.UsageError, match=address):
            Cluster(address, patience=0.3)
        deaf.listen()
        with pytest.raises(demiface.UsageError, match="Cannot reach"):
            Cluster(address, patience=0.3)
    for address in "", "127.0.0.1", "http://127.0.0.1:1":
        finished = run("check", face("s5", 1), "--cluster", address)
        assert (finished.status, finished.out) == (2, "")
        assert "tcp://" in finished.err
