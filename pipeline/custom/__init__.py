"""A researcher's own scikit-learn classifier as a method, with a file for each kind of sensor."""
