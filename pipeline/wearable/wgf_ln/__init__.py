"""The WGF-LN paper, a stage to a file. Start at `method`."""
