"""One sensor's samples as they come: running its models, and checking its health."""
