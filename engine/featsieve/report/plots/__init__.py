"""The plots of a report. Only this package loads Matplotlib."""
