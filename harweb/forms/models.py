from django.db import models


class Submission(models.Model):
    """A form that was sent, kept so that sending it again does nothing."""

    digest = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(db_index=True)
    answer = models.BinaryField(
        null=True, help_text="Encrypted. Null until it is ready, and empty once it is too old."
    )

    def __str__(self) -> str:
        return self.digest
