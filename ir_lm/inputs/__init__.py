"""Where a test collection's parts are, and how they are to be read.

Each class is a set of options. The shell makes them flags, and a study file makes them keys. Any
part may be a file, a folder or a data set of ir_datasets. Importing them loads no reader.
"""
