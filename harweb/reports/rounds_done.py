"""How many rounds were made on time."""

from dataclasses import dataclass

from django.db.models import Count

from devices.models import Ward
from harweb.care.models import Round, Task
from harweb.reports.period import Period
from recognition.models import Resident


@dataclass
class RoundsDone:
    task: str
    on_time: int
    late: int
    missed: int
    share_on_time: float

    @property
    def label(self) -> str:
        return str(Task(self.task).label)


def by_task(whose: Ward | Resident, period: Period) -> list[RoundsDone]:
    start, end = period.bounds
    theirs = Round.objects.filter(ward=whose) if isinstance(whose, Ward) else whose.rounds.all()
    # Naming every task and result lets the database go to the period in its index.
    due = theirs.filter(
        task__in=Task.values, result__in=Round.Result.values, due_at__gte=start, due_at__lt=end
    )
    groups = due.order_by().values_list("task", "result").annotate(Count("due_at"))
    counts = {(task, result): count for task, result, count in groups}
    rows = []
    for task in Task.values:
        on_time, late, missed = (counts.get((task, result), 0) for result in Round.Result.values)
        if total := on_time + late + missed:
            rows.append(RoundsDone(task, on_time, late, missed, on_time / total))
    return rows
