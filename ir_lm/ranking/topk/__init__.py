"""The one kernel that finds the k best documents for every model: MaxScore, a window at a time."""
