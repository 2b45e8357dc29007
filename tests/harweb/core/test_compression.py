import gzip

import pytest
from django.conf import settings
from django.urls import reverse

GZIP = {"Accept-Encoding": "gzip, br"}


def test_plotly_is_sent_small_and_is_kept_for_good(client):
    url = f"/static/{settings.PLOTLY_FOLDER}/plotly.min.js"
    plain, packed = client.head(url), client.get(url, headers=GZIP)

    assert len(gzip.decompress(packed.content)) == int(plain["Content-Length"])
    assert int(packed["Content-Length"]) == len(packed.content) < int(plain["Content-Length"]) / 3
    assert packed["Content-Type"] == plain["Content-Type"]
    assert "immutable" in packed["Cache-Control"]


def test_our_own_scripts_are_asked_for_again_so_that_an_upgrade_shows(client):
    first = client.get(url := "/static/js/notifier.js", headers=GZIP)
    again = client.get(url, headers=GZIP | {"If-None-Match": first["ETag"]})

    assert "immutable" not in first["Cache-Control"]
    assert (first["Service-Worker-Allowed"], again.status_code) == ("/", 304)


@pytest.mark.django_db
def test_a_page_is_compressed_but_not_the_answer_to_a_form_which_may_show_a_key(client):
    page = client.get(reverse("login"), headers=GZIP)
    answer = client.post(reverse("login"), {"username": "nobody"}, headers=GZIP)

    assert b"<form" in gzip.decompress(page.content)
    assert b"<form" in answer.content
