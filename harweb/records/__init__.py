"""The audit log: who saw or changed what, in entries that cannot be altered."""
