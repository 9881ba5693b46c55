"""The files of an experiment: topics, relevance judgements and runs."""
