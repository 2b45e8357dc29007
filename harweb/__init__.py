"""Staff, and what they see and do."""
