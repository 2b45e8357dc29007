"""Recognition from radar. What the UWB and mmWave methods share is at this level."""
