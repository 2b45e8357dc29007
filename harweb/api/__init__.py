"""The REST API: serializers and views, which call the same verbs as the pages."""
