"""Methods for ultra-wideband impulse responses."""
