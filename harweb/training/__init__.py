"""What staff do to labels and models. `recognition` does the work, below the audit log."""
