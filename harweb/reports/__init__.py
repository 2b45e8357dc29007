"""What happened, looked at afterwards: timelines, days, handovers and figures."""
