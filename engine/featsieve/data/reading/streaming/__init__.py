"""Reading a table piece by piece, so that only the wanted columns of the wanted rows are ever in memory.

Parquet is always read so, and delimited text where it is too large to be read whole.
"""
