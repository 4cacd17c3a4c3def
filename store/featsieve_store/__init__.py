"""All that lives in Redis. Each change is one Lua call (see `lua/`), so a crash never leaves half of one."""
