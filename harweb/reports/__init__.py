"""What happened, looked at afterwards."""
