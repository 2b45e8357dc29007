"""The tables of days, nights and mobility."""

from harweb.reports.models.days import Day, MonitoredShare, Night
from harweb.reports.models.mobility import LoggerFile, Mobility, Movement, ScanMark, WaitingHour

__all__ = [
    "Day",
    "LoggerFile",
    "Mobility",
    "MonitoredShare",
    "Movement",
    "Night",
    "ScanMark",
    "WaitingHour",
]
