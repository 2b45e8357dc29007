"""What the other packages share, and that knows of none of them: pushes, the outbox, words."""
