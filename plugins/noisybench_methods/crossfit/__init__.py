"""crossfit: the method, the evidence that it weighs, and the model of the noise."""
