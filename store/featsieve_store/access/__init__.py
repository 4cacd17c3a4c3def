"""What it takes to use a Redis: its address, and a user's rights."""
