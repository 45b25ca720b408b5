"""Temporal. A call is one workflow, which the caller runs, around one activity on the worker's queue.

The caller runs the workflow so that it hears of a timeout when the worker is gone. An activity is tried once: the
rules ask again for whatever is still owed.
"""

import asyncio
import atexit
import logging
import threading
import uuid
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from typing import Any

from google.protobuf.message import DecodeError
from temporalio import activity, workflow
from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest, GetSystemInfoRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RetryPolicy
from temporalio.converter import DataConverter, DefaultFailureConverterWithEncodedAttributes, PayloadCodec
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import KeepAliveConfig, RPCError, TLSConfig
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from order_taker.config.settings import Temporal
from order_taker.errors import Problem
from order_taker.fleet.sealing import Seal
from order_taker.host import api
from order_taker.system import key_files
from order_taker.system.threads import in_background

NAME = "order_taker"
SEALED = b"binary/encrypted"
# To reach the server, and for a worker to take a task up.
PROMPTLY = timedelta(seconds=5)
# A worker that is silent for this long is away.
SILENCE, HEARTBEAT_SECONDS = timedelta(seconds=10), 2
# A longer wait for a run is simply begun again. This also ends the workflows of a caller that was killed.
LONGEST = timedelta(hours=1)
MAX_AT_ONCE = 1000
RECONNECT_SECONDS = 2

# Takes a request, and an event that is set once nobody waits for its answer.
Answering = Callable[[bytes, threading.Event], bytes]
# Every failure is reported in our own words, and once.
logging.getLogger("temporalio").setLevel(logging.CRITICAL)
RUNTIME = Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


class Codec(PayloadCodec):
    def __init__(self, seal: Seal) -> None:
        self._seal = seal

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        sealed = (self._seal.close(one.SerializeToString()) for one in payloads)
        return [Payload(metadata={"encoding": SEALED}, data=data) for data in sealed]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._opened(one) for one in payloads]

    def _opened(self, payload: Payload) -> Payload:
        """What our key did not seal becomes no bytes at all, which neither side takes for a message."""
        if payload.metadata.get("encoding") == SEALED and (content := self._seal.open(payload.data)):
            with suppress(DecodeError):
                return Payload.FromString(content)
        return Payload(metadata={"encoding": b"binary/plain"})


@workflow.defn(name=NAME, failure_exception_types=[Exception])
class Call:
    @workflow.run
    async def run(self, queue: str, request: bytes) -> bytes:
        reply: bytes = await workflow.execute_activity(
            NAME,
            request,
            result_type=bytes,
            task_queue=queue,
            schedule_to_start_timeout=PROMPTLY,
            start_to_close_timeout=LONGEST,
            heartbeat_timeout=SILENCE,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
        return reply


class Server:
    """How to reach it. Making one reads every file, and so finds what is wrong with any."""

    def __init__(self, settings: Temporal) -> None:
        def read(setting: str) -> bytes | None:
            return key_files.read(name, setting) if (name := getattr(settings, setting)) else None

        self.settings, self.seal = settings, Seal(key_files.fleet_key(settings))
        self._api_key = (read("api_key_file") or b"").decode(errors="replace") or None
        tls = TLSConfig(
            server_root_ca_cert=read("tls_ca_file"),
            domain=settings.tls_server_name or None,
            client_cert=read("tls_cert_file"),
            client_private_key=read("tls_key_file"),
        )
        self._tls = tls if settings.tls or self._api_key or tls != TLSConfig() else None

    async def connect(self) -> Client:
        converter = DataConverter(
            payload_codec=Codec(self.seal), failure_converter_class=DefaultFailureConverterWithEncodedAttributes
        )
        try:
            async with asyncio.timeout(PROMPTLY.total_seconds()):
                client = await Client.connect(
                    self.settings.address,
                    namespace=self.settings.namespace,
                    api_key=self._api_key,
                    tls=self._tls or False,
                    data_converter=converter,
                    # The default names the machine.
                    identity=NAME,
                    keep_alive_config=KeepAliveConfig(interval_millis=15_000, timeout_millis=10_000),
                    runtime=RUNTIME,
                )
                await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
        except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
            raise api.Away(self.unreachable(error)) from None
        return client

    def unreachable(self, error: Exception) -> str:
        cause = " ".join(str(error).split())[:300].rstrip(".") or "no answer"
        cause = "the connection was refused" if "ConnectionRefused" in str(error) else cause
        return f"Cannot use Temporal at {self.settings.address} ({cause}). Start it, or check temporal in the config."

    def version(self) -> str:
        async def ask() -> str:
            client = await self.connect()
            info = await client.workflow_service.get_system_info(GetSystemInfoRequest(), timeout=PROMPTLY)
            return info.server_version

        try:
            return asyncio.run(ask())
        except (api.Away, RPCError) as error:
            raise Problem(str(error)) from None

    def was_polled(self, worker: str) -> bool:
        """Whether any worker has asked for that name's tasks in the last few minutes, if the server can say."""

        async def ask() -> bool:
            client = await self.connect()
            asked = DescribeTaskQueueRequest(
                namespace=client.namespace,
                task_queue=TaskQueue(name=self.seal.queue_of(worker)),
                task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
            )
            return bool((await client.workflow_service.describe_task_queue(asked, timeout=PROMPTLY)).pollers)

        with suppress(api.Away, RPCError):
            return asyncio.run(ask())
        return False


class Caller:
    """Any thread may call. It connects at the first call, and again whenever that has failed."""

    def __init__(self, server: Server) -> None:
        self.server, self._queue = server, uuid.uuid4().hex
        self._loop = asyncio.new_event_loop()
        self._connecting: asyncio.Task[Client] | None = None
        self._worker: Worker | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        in_background(self._loop.run_forever)
        atexit.register(self.close)

    def call(self, worker: str, request: bytes) -> Future[bytes]:
        """It fails with `Away`. Cancelling it ends the wait on both sides, and no run."""
        return asyncio.run_coroutine_threadsafe(self._call(worker, request), self._loop)

    async def _call(self, worker: str, request: bytes) -> bytes:
        self._connecting = self._connecting or asyncio.create_task(self._connect())
        client, call = await asyncio.shield(self._connecting), uuid.uuid4().hex
        try:
            handle = await client.start_workflow(
                Call.run,
                args=[self.server.seal.queue_of(worker), request],
                id=call,
                task_queue=self._queue,
                execution_timeout=LONGEST + SILENCE,
                rpc_timeout=PROMPTLY,
            )
            return await handle.result(follow_runs=False)
        except asyncio.CancelledError:
            self._keep(self._end(client, call))
            raise
        except RPCError as error:
            raise api.Away(self.server.unreachable(error)) from None
        except WorkflowFailureError:
            raise api.Away(
                f"{worker} does not answer. Check that `order_taker worker {worker}` runs there, with the same "
                f"server and the key {self.server.seal.fingerprint}."
            ) from None

    async def _connect(self) -> Client:
        try:
            client = await self.server.connect()
        except BaseException:
            self._connecting = None
            raise
        self._worker = Worker(
            client,
            task_queue=self._queue,
            workflows=[Call],
            workflow_runner=UnsandboxedWorkflowRunner(),
            # A workflow of one step is cheap to replay, and one that is ended from outside would stay in the cache.
            max_cached_workflows=0,
        )
        self._keep(self._run(self._worker))
        return client

    async def _run(self, worker: Worker) -> None:
        with suppress(Exception):
            await worker.run()
        self._connecting = self._worker = None

    async def _end(self, client: Client, call: str) -> None:
        with suppress(RPCError):
            await client.get_workflow_handle(call).terminate(rpc_timeout=PROMPTLY)

    def _keep(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def close(self) -> None:
        """Temporal's own threads must not call into a Python that is exiting."""

        async def stop() -> None:
            if self._worker:
                await self._worker.shutdown()

        atexit.unregister(self.close)
        with suppress(Exception):
            asyncio.run_coroutine_threadsafe(stop(), self._loop).result(RECONNECT_SECONDS)


def serve(server: Server, name: str, answer: Answering, report: Callable[[str], None]) -> None:
    """For ever. `report` is given what is wrong, or nothing once it is connected."""

    @activity.defn(name=NAME)
    async def take(request: bytes) -> bytes:
        answered, abandoned = Future[bytes](), threading.Event()

        def work() -> None:
            try:
                answered.set_result(answer(request, abandoned))
            except Exception as error:
                answered.set_exception(error)

        in_background(work)
        waiting = asyncio.wrap_future(answered)
        try:
            while not (await asyncio.wait([waiting], timeout=HEARTBEAT_SECONDS))[0]:
                activity.heartbeat()
        finally:
            # What has begun goes on to its end, and a run is not touched.
            abandoned.set()
        return waiting.result()

    async def keep_serving() -> None:
        while True:
            try:
                client = await server.connect()
                report("")
                await Worker(
                    client,
                    task_queue=server.seal.queue_of(name),
                    activities=[take],
                    max_concurrent_activities=MAX_AT_ONCE,
                    max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
                ).run()
            except Exception as error:
                report(str(error) if isinstance(error, api.Away) else server.unreachable(error))
            await asyncio.sleep(RECONNECT_SECONDS)

    asyncio.run(keep_serving())
