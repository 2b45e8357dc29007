"""Places and hardware. Nothing here describes a person."""
