"""Mains power: what meters say, and what that means for the devices that they feed."""
