"""The pages: views, forms, charts and URLs. A view calls a verb of the package that owns it."""
