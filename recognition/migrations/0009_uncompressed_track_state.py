"""A wearable's state is rewritten every second and does not compress, so PostgreSQL needn't try."""

from typing import Any

from django.db import migrations


def stored(how: str) -> Any:
    def alter(apps: Any, editor: Any) -> None:
        if editor.connection.vendor == "postgresql":
            editor.execute(f"ALTER TABLE recognition_track ALTER state SET STORAGE {how}")

    return alter


class Migration(migrations.Migration):
    dependencies = [("recognition", "0008_placements_and_proofs_so_far")]

    operations = [migrations.RunPython(stored("EXTERNAL"), stored("EXTENDED"))]
