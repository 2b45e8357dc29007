"""Embedded mode: the Celery tasks, run by threads of the server process."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

from django.db import connection

from harweb.celery import LIVE, QUEUES, RECOGNISE, SCHEDULE, load_tasks
from harweb.core.threads import run_task
from harweb.core.turns import give_way
from harweb.monitoring.wakeup import batches_waiting


@contextmanager
def running() -> Iterator[None]:
    load_tasks()
    stopping = Event()
    threads = {q: Thread(target=_work, args=[q, stopping], name=q, daemon=True) for q in QUEUES}
    for thread in threads.values():
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        threads[LIVE].join(timeout=5)


def _work(queue: str, stopping: Event) -> None:
    periods = {task: every_s for task, every_s, its_queue in SCHEDULE if its_queue == queue}
    due = dict.fromkeys(periods, monotonic())
    woken = batches_waiting if queue == LIVE else Event()
    if queue != LIVE:
        connection.execute_wrappers.append(give_way)
    while not stopping.is_set():
        task = min(due, key=lambda name: due[name])
        wait_s = due[task] - monotonic()
        if wait_s > 0 and woken.wait(wait_s):
            woken.clear()
            run_task(RECOGNISE)
        else:
            due[task] = monotonic() + periods[task]
            run_task(task)
