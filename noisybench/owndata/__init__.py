"""For a user's own noisy data: audits, saved models and the scikit-learn estimator."""

DEFAULT_METHOD = "crossfit"
