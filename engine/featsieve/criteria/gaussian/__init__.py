"""Class separation under a Gaussian model: five formulas on one piece of linear algebra."""
