"""Tries ONNX's cases on a backend. Each next variant depends on the last, so the search is made beside the probe."""

import asyncio
from collections import deque
from dataclasses import replace

import msgspec

from unskip.model.evidence import Catalog, Outcome
from unskip.model.runs import SearchRun
from unskip.probe.onnx import variants
from unskip.trial.bench import Bench
from unskip.trial.probe import Request, start

STAGE = "Trying ONNX's cases"
_CASES_FOR_A_WORKER = 20


async def list_cases(bench: Bench) -> None:
    async with bench.machine.cores, start(bench, Request({}, ())) as probe:
        bench.record([msgspec.convert(probe.collected["catalog"], Catalog)])
        await probe.finish()


async def carry_out(run: SearchRun, bench: Bench) -> None:
    bench.progress.expect(STAGE, len(run.cases))
    queue = deque(run.cases)
    async with asyncio.TaskGroup() as group:
        for _ in range(min(bench.machine.workers, 1 + len(queue) // _CASES_FOR_A_WORKER)):
            group.create_task(_work(queue, bench))


async def _work(queue: deque[str], bench: Bench) -> None:
    name, done = "", dict[str, Outcome]()
    async with bench.machine.cores:
        while queue or name:
            async with start(bench, Request({}, ())) as probe:
                catalog, is_fresh = msgspec.convert(probe.collected["catalog"], Catalog), True
                while probe.alive and (name or queue):
                    name = name or queue.popleft()
                    if test := _next(catalog, name, done):
                        outcome = await probe.run(test, bench.timeout)
                        # An earlier case may have spoiled the process. A crash counts only in a fresh one.
                        if outcome.status != "crashed" or is_fresh:
                            done[test] = replace(outcome, session=bench.session)
                        is_fresh = outcome.status == "crashed"
                    else:
                        bench.record(list(done.values()))
                        bench.progress.advance(STAGE)
                        name, done = "", {}
                await probe.finish()


def _next(catalog: Catalog, name: str, done: dict[str, Outcome]) -> str:
    case = catalog.cases[name]

    def passes(kind: str, text: str) -> bool:
        test = variants.test_id(catalog.fingerprint, name, kind, text)
        if test not in done:
            raise variants.UntriedError(test)
        return done[test].status == "passed"

    try:
        for kind in variants.KINDS:
            variants.best(kind, case.dimensions, case.tensors, passes)
    except variants.UntriedError as untried:
        return str(untried)
    return ""
