"""The compiled pieces that kernels in other files call. An edit here invalidates every cached kernel."""
