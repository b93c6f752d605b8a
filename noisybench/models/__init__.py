"""Models of a user's own data: training, saving, predicting, and the scikit-learn estimator."""

DEFAULT_METHOD = "crossfit"
