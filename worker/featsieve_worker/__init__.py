"""Celery workers: they run slices of jobs and deliver webhooks."""
