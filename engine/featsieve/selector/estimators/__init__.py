"""A caller's own estimator as the criterion: how it is fed, fitted and checked."""
