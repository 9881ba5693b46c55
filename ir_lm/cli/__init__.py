"""The `ir-lm` command. It parses arguments, calls the library and prints.

`main` lists the commands. Each is a function in `commands/`, from whose signature and docstring
cyclopts makes the flags and the help. Flags that several commands share are in `options/`.

A command imports the library inside its function, and not at the top of its module. The help
imports every command, and would otherwise wait for NumPy and Numba to load.
"""
