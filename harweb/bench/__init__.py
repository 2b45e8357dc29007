"""Load against servers that are started on loopback for the purpose."""
