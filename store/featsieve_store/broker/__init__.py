"""Redis as Celery's broker."""
