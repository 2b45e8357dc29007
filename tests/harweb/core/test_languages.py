import gettext

from django.urls import reverse

from harweb.core import languages


def language_of(client, home, **headers):
    page = client.get(reverse("board", args=[home.ward.pk]), headers=headers)
    return page["Content-Language"]


def test_the_browsers_language_is_the_default_and_a_persons_choice_comes_first(home, client):
    client.force_login(home.nurse)
    assert language_of(client, home) == "en-gb"
    assert language_of(client, home, accept_language="de-AT,en;q=0.5") == "de"
    assert language_of(client, home, accept_language="tl,en-US;q=0.5") == "en-gb"

    client.post(reverse("language"), {"language": "de"})

    assert language_of(client, home, accept_language="en") == "de"


def test_a_manager_sets_a_language_through_the_api(home, client):
    url = reverse("api:membership-language", args=[home.nurse.memberships.get().pk])
    headers = home.bearer(home.staff("manager"))

    answer = client.post(url, {"language": "de"}, "application/json", headers=headers)

    client.force_login(home.nurse)
    assert (answer.json()["language"], language_of(client, home)) == ("de", "de")


def test_a_language_is_one_file_and_a_mistake_in_it_falls_back_to_english(tmp_path, monkeypatch):
    source = tmp_path / "locale/pt_BR/LC_MESSAGES/django.po"
    source.parent.mkdir(parents=True)
    source.write_text(
        'msgid "Fall"\nmsgstr "Queda"\n\n'
        '#, python-format\nmsgid "To %(names)s."\nmsgstr "Para %(nomes)s."\n'
    )
    monkeypatch.setattr(languages, "LOCALES", tmp_path / "locale")

    words = gettext.translation("django", languages.compile_into(tmp_path / "made"), ["pt_BR"])

    assert languages.spoken()[1:] == [("pt-br", "Português Brasileiro")]
    assert [words.gettext("Fall"), words.gettext("To %(names)s.")] == ["Queda", "To %(names)s."]
