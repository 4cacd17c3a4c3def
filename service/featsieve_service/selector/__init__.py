"""`featsieve.SubsetSelector`: the engine as a scikit-learn selector."""
