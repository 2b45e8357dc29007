"""Make a new SQLite database's tables as they end up, and not by every step on the way there.

SQLite rebuilds a table for most changes, so the steps take ten times as long. A migration's own
code is not run, so on SQLite it may only change rows that are there.
"""

from collections.abc import Sequence

from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def create_if_new(targets: Sequence[tuple[str, str]]) -> None:
    """Give it the tables of the migrations up to ``targets``."""
    if connection.vendor != "sqlite" or connection.introspection.table_names():
        return
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    models = executor.loader.project_state(list(targets)).apps.get_models()
    with connection.schema_editor() as editor:
        # The editor holds the write lock, for which another process may have been quicker.
        if connection.introspection.table_names():
            return
        editor.create_model(executor.recorder.Migration)
        for model in models:
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for node in dict.fromkeys(node for end in targets for node in graph.forwards_plan(end)):
            executor.recorder.record_applied(*node)
