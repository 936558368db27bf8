"""An executor that runs a batch on a Dask cluster. The workers need no access to the client's files."""

from __future__ import annotations

import asyncio
import pickle
import threading
from collections.abc import Callable
from concurrent import futures
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2

from demiface import pipeline
from demiface.errors import DemifaceError, PhotoError, UsageError, missing_extra
from demiface.io.outputs import WORKING_FILE
from demiface.models import weights
from demiface.types import NetworkChoice

try:
    import cloudpickle
    import dask
    import distributed
except ImportError as missing:
    raise missing_extra("A cluster needs Dask.", "cluster") from missing

T = TypeVar("T")
_CONNECT_SECONDS = 10.0


class Cluster(futures.Executor):
    """Runs calls on the workers of the scheduler at `address`.

    With a `recipe`, each worker is sent the model files and loads them once. A worker refuses to work if its
    release would make other templates than this process does. `patience` is the number of seconds to wait
    for the first worker, and for a new one if all have gone. TLS is set up by Dask's own configuration.
    """

    def __init__(
        self,
        address: str,
        recipe: str | None = None,
        models: Path | None = None,
        patience: float = 30.0,
        network: NetworkChoice = None,
    ) -> None:
        self._address, self._patience = address, patience
        self._pending: set[futures.Future[Any]] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._ready: Callable[[], object] = _nothing
        files: dict[str, Path] = {}
        if recipe or network:
            chosen = pipeline.choose(recipe, models, network)
            self._ready, files = (
                partial(_require_same_recipe, chosen.spec, chosen.template_fingerprint),
                _files_of(chosen.spec),
            )
        self._client = _connect(address, min(patience, _CONNECT_SECONDS))
        self._loop: asyncio.AbstractEventLoop = self._client.loop.asyncio_loop  # type: ignore[union-attr]
        try:
            self._prepare(files)
        except BaseException:
            self._client.close()
            raise

    def _prepare(self, files: dict[str, Path]) -> None:
        try:
            self._client.wait_for_workers(1, timeout=self._patience)
        except TimeoutError:
            raise UsageError(
                "no_workers", f"No worker has joined {self._address}. Start one: dask worker {self._address}"
            ) from None
        self.slots: int = sum(self._client.nthreads().values())
        try:
            if files:
                self._client.register_plugin(
                    _ModelFiles({name: file.read_bytes() for name, file in files.items()})
                )
            # The models are loaded in tasks. Loading on a worker's event loop would stop its heartbeat.
            checks = [
                self._send(_nothing, workers=[worker], allow_other_workers=True)
                for worker in self._client.nthreads()
            ]
            for check in checks:
                check.result()
        except DemifaceError:
            raise
        except Exception as error:
            raise UsageError(
                "cluster_differs",
                f"The cluster at {self._address} cannot run demiface ({error}). "
                "Install the same release on the scheduler and on every worker.",
            ) from error

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> futures.Future[T]:
        """If the worker dies, the call is repeated on another one, so it must have no side effects."""
        return self._send(partial(fn, *args, **kwargs))

    def _send(self, call: Callable[[], T], **placement: Any) -> futures.Future[T]:
        # The call is pickled here, so that the scheduler neither unpacks a photo nor writes one to its log.
        pickled = _PickledCall(cloudpickle.dumps((self._ready, call)))
        with self._lock:
            if self._closed:
                raise RuntimeError("cannot schedule new futures after shutdown")
            if self._client.status != "running":
                raise self._lost("the scheduler went away")
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                remote = self._client.submit(pickled, pure=False, **placement)
            local = asyncio.run_coroutine_threadsafe(self._outcome(remote), self._loop)
            self._pending.add(local)
        local.add_done_callback(self._pending.discard)
        return local

    async def _outcome(self, remote: distributed.Future) -> Any:
        arrival = asyncio.ensure_future(remote)
        try:
            # Dask itself would wait for ever on a cluster whose workers have all gone.
            has_no_workers = False
            while not (await asyncio.wait([arrival], timeout=self._patience))[0]:
                had_no_workers, has_no_workers = has_no_workers, not await self._client.nthreads()
                if had_no_workers and has_no_workers:
                    raise self._lost("every worker went away")
            value, failure = arrival.result()
        except distributed.KilledWorker:
            raise PhotoError(
                "worker_died", "Each worker that took this photo died. Give the workers more memory."
            ) from None
        except (futures.CancelledError, OSError) as error:
            raise self._lost("the scheduler went away") from error
        finally:
            # Releasing the task also ends `arrival`. Cancelling `arrival` could abort other tasks' results.
            arrival.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
            remote.release()
        if failure is not None:
            raise failure
        return value

    def _lost(self, cause: str) -> UsageError:
        return UsageError(
            "cluster_lost",
            f"The cluster at {self._address} stopped: {cause}. Start it, and run the command again.",
        )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect, and leave the cluster running. Without `wait`, unfinished calls are cancelled."""
        with self._lock:
            self._closed = True
            pending = self._pending.copy()
        for future in pending:
            if cancel_futures or not wait:
                future.cancel()
        futures.wait([future for future in pending if not future.cancelled()])
        self._client.close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.shutdown(cancel_futures=kind is not None)


def _connect(address: str, patience: float) -> distributed.Client:
    async def greet() -> None:
        """Test the address first. Dask's client hangs on a port that is no scheduler's or that needs TLS."""
        security = distributed.Security().get_connection_args("client")
        greeting = distributed.comm.connect(address, timeout=patience, **security)
        (await asyncio.wait_for(greeting, patience + 1)).abort()

    try:
        # This needs its own thread, because a notebook already runs an event loop in the current one.
        with futures.ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, greet()).result()
        return distributed.Client(address, timeout=patience, set_as_default=False, name="demiface")
    except Exception as error:  # another program's reply can make the handshake raise any kind of error
        raise UsageError(
            "no_scheduler",
            f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.') or 'no answer'}. "
            "An address looks like tcp://HOST:8786, or tls://HOST:8786 with certificates.",
        ) from error


class _PickledCall:
    """A call that is unpickled on a worker. It returns any exception, so that only Dask's own are raised."""

    __name__ = "demiface"

    def __init__(self, contents: bytes) -> None:
        self.contents = contents

    def __call__(self) -> tuple[object, Exception | None]:
        ready, call = pickle.loads(self.contents)
        try:
            ready()
            return call(), None
        except Exception as failure:
            return None, failure


class _ModelFiles(distributed.WorkerPlugin):
    """Puts the model files on each worker, also on one that joins later."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files
        self.name = "demiface-models"

    def setup(self, worker: distributed.Worker) -> None:
        folder = Path(worker.local_directory, self.name)
        for name, contents in self.files.items():
            WORKING_FILE.write(folder / name, contents)
        weights.pin(folder)


def _files_of(spec: pipeline.RecipeSpec) -> dict[str, Path]:
    if spec.name == "classic":
        return {}
    files = {weights.YUNET.name: weights.find(weights.YUNET, spec.models)}
    if spec.network:
        return files | {f"{spec.network.sha256}.onnx": Path(spec.network.path)}
    return files | {weights.SFACE.name: weights.find(weights.SFACE, spec.models)}


def _require_same_recipe(spec: pipeline.RecipeSpec, fingerprint: str) -> None:
    """Check a worker's recipe. This runs before every call, because a worker may join at any time."""
    # Dask has a thread for each core already.
    cv2.setNumThreads(1)
    if pipeline.load(spec).template_fingerprint != fingerprint:
        raise UsageError(
            "cluster_differs",
            f"The worker at {distributed.get_worker().address} has another release of "
            f"the {spec.name} recipe. Install the same release of demiface on every worker.",
        )


def _nothing() -> None:
    pass
