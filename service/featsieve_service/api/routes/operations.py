"""Health, metrics and the webhook secret."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from featsieve.types import Model
from featsieve.wire.models import JobState
from featsieve_service.api.dependencies import KNOWN_PARAMETERS_ONLY, Calling
from featsieve_service.api.errors import HttpError, documented_errors
from featsieve_store.connection import SECONDS_BUCKETS

router = APIRouter(tags=["Service"], responses=documented_errors(403))


class Health(Model):
    """The API is alive."""

    status: Literal["ok"] = "ok"
    """Always `ok`."""


class Readiness(Health):
    """Jobs can run."""

    workers: int
    """How many one-core workers can take a job, on all machines."""


class WebhookSecret(Model):
    """What your webhooks are signed with."""

    secret: str
    """Give this to a Standard Webhooks library to verify a delivery."""


@router.get("/v1/webhook-secret", responses=documented_errors(401, 422, 503), dependencies=KNOWN_PARAMETERS_ONLY)
async def get_webhook_secret(caller: Calling, response: Response) -> WebhookSecret:
    """The secret that signs your webhooks. Each tenant has its own, and it does not change."""
    response.headers["Cache-Control"] = "no-store"
    return WebhookSecret(secret=await caller.store.webhook_secret(caller.tenant))


@router.get("/healthz")
async def check_health() -> Health:
    """Whether the API is alive, with or without Redis."""
    return Health()


@router.get("/readyz", responses=documented_errors(503))
async def check_readiness(request: Request) -> Readiness:
    """Whether Redis can be used and some worker can take a job."""
    workers = await request.app.state.store.ready_workers()
    if not workers:
        raise HttpError(503, "No worker is ready. Wait for one to warm up, or start one with featsieve worker.")
    return Readiness(workers=workers)


@router.get("/metrics", response_class=PlainTextResponse, responses=documented_errors(503))
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics. They are totals over all tenants, and name none."""
    shared = _StoreMetrics(await request.app.state.store.statistics())
    return Response(generate_latest(shared) + generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _StoreMetrics(Collector):
    """The figures that Redis keeps for all processes."""

    def __init__(self, statistics: dict[str, float]) -> None:
        self._figures = defaultdict(float, statistics)

    def collect(self) -> Iterator[Metric]:
        figures = self._figures
        states = get_args(JobState)
        endings = [state for state in states if state not in ("queued", "running")]
        yield GaugeMetricFamily("featsieve_workers", "One-core workers that can take a job.", figures["workers"])
        yield GaugeMetricFamily("featsieve_workers_busy", "Workers that are running a slice.", figures["busy"])
        yield GaugeMetricFamily("featsieve_queue_depth", "Jobs that have not started.", figures["jobs queued"])
        yield GaugeMetricFamily("featsieve_slices_ready", "Slices that wait for a worker.", figures["ready"])
        yield CounterMetricFamily("featsieve_evaluations", "Subsets scored by jobs that ended.", figures["evaluations"])
        yield CounterMetricFamily("featsieve_slices_lost", "Slices whose worker died.", figures["crashes"])
        for family, name, prefix, labels, meaning in (
            (GaugeMetricFamily, "featsieve_jobs", "jobs", states, "Stored jobs."),
            (CounterMetricFamily, "featsieve_jobs_ended", "ended", endings, "Jobs that have ended."),
            (CounterMetricFamily, "featsieve_webhooks", "webhooks", ("delivered", "failed"), "Webhooks settled."),
        ):
            metric = family(name, meaning, labels=["state"])
            for label in labels:
                metric.add_metric([label], figures[f"{prefix} {label}"])
            yield metric
        yield self._histogram("wait", "Time from a job's acceptance to its start.")
        yield self._histogram("run", "Time from a job's start to its end.")

    def _histogram(self, name: str, meaning: str) -> Metric:
        bounds = [*map(str, SECONDS_BUCKETS), "+Inf"]
        counts = accumulate(self._figures[f"{name} {bound}"] for bound in bounds)
        seconds = self._figures[f"{name} milliseconds"] / 1000
        return HistogramMetricFamily(
            f"featsieve_job_{name}_seconds", meaning, list(zip(bounds, counts, strict=True)), seconds
        )
