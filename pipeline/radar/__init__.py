"""What the UWB and mmWave methods share: frames, windows, falls and pictures."""
