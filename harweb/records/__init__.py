"""What the home must be able to answer for: agreements, the audit log, retention and erasure."""
