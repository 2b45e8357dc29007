from datetime import timedelta

from django.utils import timezone

from harweb.celery import app
from harweb.records import audit
from harweb.records.models import AuditEntry
from recognition.models import Deployment


@app.task
def audit_promotions() -> None:
    """Log the promotions that nobody asked for: retraining lies below the audit log."""
    lately = timezone.now() - timedelta(days=7)
    logged = AuditEntry.objects.filter(kind=audit.Kind.PROMOTION, at__gte=lately, by=None)
    automatic = Deployment.objects.filter(
        by=None, started_at__gte=lately, model__runs__isnull=False
    )
    for deployment in automatic.order_by("pk"):
        if not logged.filter(subject=f"deployment {deployment.pk}").exists():
            text = f"Promoted model version {deployment.model_id} automatically"
            audit.record(audit.Kind.PROMOTION, text, deployment, by=None, now=deployment.started_at)
