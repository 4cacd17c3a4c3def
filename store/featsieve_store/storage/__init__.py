"""The places that can hold tables' cells: Redis itself, a folder, or a bucket of an object store."""
