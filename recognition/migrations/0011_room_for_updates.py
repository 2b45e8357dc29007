"""Tracks and the newest episodes are updated every second, all in one statement.

With room on its page, PostgreSQL updates a row in place. On a full page, every update moves the
row and its index entries, and the table grows until the next vacuum.
"""

from typing import Any

from django.db import migrations


def filled_to(*, track: int, episode: int) -> Any:
    def alter(apps: Any, editor: Any) -> None:
        if editor.connection.vendor == "postgresql":
            editor.execute(f"ALTER TABLE recognition_track SET (fillfactor = {track})")
            editor.execute(f"ALTER TABLE recognition_episode SET (fillfactor = {episode})")

    return alter


class Migration(migrations.Migration):
    dependencies = [("recognition", "0010_checkpoints")]

    operations = [
        migrations.RunPython(filled_to(track=40, episode=80), filled_to(track=100, episode=100))
    ]
