"""The flags that several commands share.

A group of flags is a dataclass. Cyclopts makes a flag of each field, and takes the field's
docstring as its help. The class's methods turn what was typed into what the library takes.
"""
