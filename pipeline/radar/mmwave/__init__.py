"""Methods for FMCW radar, from raw samples or from point clouds."""
