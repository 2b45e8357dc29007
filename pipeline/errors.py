class InputError(ValueError):
    """Something that a user gave is wrong. The message is one sentence that names the cause."""


class TooFewLabels(InputError):
    """Nothing is wrong with the recordings, but too little is labelled to learn from or to test."""
