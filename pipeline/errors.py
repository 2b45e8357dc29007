class InputError(ValueError):
    """Something that a user gave is wrong. The message is one sentence that names the cause."""
