"""The front page's list, in which a batch stands for its jobs."""

import asyncio

from featsieve.wire.models import JobRequest
from featsieve_store.jobs import NewJob
from featsieve_store.records import Creation, Quota
from featsieve_store.store import Store


def test_no_job_is_lost_among_the_jobs_of_a_batch_that_was_made_at_the_same_time(bare):
    def job(place):
        return NewJob(f"job_{place:04}", JobRequest(dataset="iris"), "", None)

    def creation(kind):
        return Creation(kind, "ann", "request", Quota(), None)

    alone, store = [0, 1, 300, 301, 777, 1000], Store(bare.redis_url)

    async def pages():
        async with store.opened():
            members = [job(place) for place in range(1000) if place not in alone]
            await store.batches.create(creation("batch"), "batch_0", members, [], None, {})
            for place in alone:
                await store.jobs.create(creation("job"), job(place))
            first = await store.batches.among_jobs("ann", 5, None)
            return first, await store.batches.among_jobs("ann", 5, first.next)

    listed = [[entry.subject.id for entry in page.entries] for page in asyncio.run(pages())]
    assert listed == [["job_1000", "batch_0", "job_0777", "job_0301", "job_0300"], ["job_0001", "job_0000"]]
