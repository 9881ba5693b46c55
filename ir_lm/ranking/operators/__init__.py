"""The opt-in query language: Indri's operators, and the everyday ones."""
