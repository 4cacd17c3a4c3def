"""The routes that a browser opens, and signing in to them. `report` renders what they show."""
