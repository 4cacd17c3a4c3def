"""The searches that test which features are real, and do not ask which predict best."""
