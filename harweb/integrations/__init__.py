"""What other systems are told: the event feed, webhooks and FHIR."""
