"""Labels, and the models that are trained on them: versions, shadows and promotion."""
