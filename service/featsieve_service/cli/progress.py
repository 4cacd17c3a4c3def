from featsieve.report.progress import Status

__all__ = ["Status"]
