from django.core.management import call_command


def test_the_migrations_make_what_the_models_say(db, capsys):
    call_command("makemigrations", check=True, dry_run=True)

    assert "No changes" in capsys.readouterr().out
