"""One attempt at one case as a Temporal workflow, and the way to the Temporal server."""

import os
from datetime import timedelta
from pathlib import Path

from temporalio import workflow
from temporalio.client import Client, TLSConfig
from temporalio.common import RetryPolicy

from harness.analysis.verdict import LabFault
from harness.config.shared import Shared
from harness.core.data import Frozen
from harness.core.errors import UsageError
from harness.scheduler.observe.attempt import Attempt

WORKFLOW = "harness-case-2"  # the number changes with what is sent
ACTIVITY = "perform"
NO_VERDICT = "no-verdict"  # the type of a failure whose detail is the digest of a Reply

_HOST_DEATHS = 5


class Reply(Frozen):
    """A host's answer to a prepared case."""

    attempt: Attempt | None = None
    down: LabFault | None = None  # why there is no attempt
    logs: dict[str, Path] = {}


def task_queue(device: str) -> str:
    return f"harness-device-{device}"


@workflow.defn(name=WORKFLOW, sandboxed=False)
class CaseWorkflow:
    @workflow.run
    async def run(self, prepared: str, requester: str, heartbeat: float) -> str:
        """The digest of a Reply. Temporal takes it only from the host that has the case now."""
        reply: str = await workflow.execute_activity(
            ACTIVITY,
            args=(prepared, requester),
            result_type=str,
            start_to_close_timeout=timedelta(days=365),  # the agent has the case's own deadline
            heartbeat_timeout=timedelta(seconds=heartbeat),
            retry_policy=RetryPolicy(maximum_attempts=_HOST_DEATHS),
        )
        return reply


async def connect(shared: Shared) -> Client:
    def content(path: Path | None) -> bytes | None:
        try:
            return path.read_bytes() if path else None
        except OSError as error:
            raise UsageError(f"shared.yaml: tls: cannot read {path}: {error.strerror}.") from None

    if shared.api_key_env and shared.api_key_env not in os.environ:
        raise UsageError(f"set {shared.api_key_env}, which holds the API key for Temporal.")
    tls = None
    if shared.tls:
        tls = TLSConfig(
            server_root_ca_cert=content(shared.tls.ca),
            client_cert=content(shared.tls.certificate),
            client_private_key=content(shared.tls.key),
            domain=shared.tls.server_name,
        )
    try:
        return await Client.connect(
            shared.temporal,
            namespace=shared.namespace,
            tls=tls or bool(shared.api_key_env),  # older SDKs would send the key in the clear
            api_key=os.environ[shared.api_key_env] if shared.api_key_env else None,
        )
    except ValueError as error:
        raise UsageError(f'shared.yaml: cannot use "temporal" or "tls": {error}.') from None
