"""The mmWave paper, from sources of features to a final classifier. Start at `method`."""
