"""Users' tables as measurements: bytes -> a sheet of text -> columns with roles -> curves."""
