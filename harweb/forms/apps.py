from django.apps import AppConfig


class FormsConfig(AppConfig):
    name = "harweb.forms"
    # django.forms has the plain one.
    label = "submissions"
