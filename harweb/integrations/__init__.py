"""What other systems are told: the event feed and FHIR, and the tables of `harweb.webhooks`."""
