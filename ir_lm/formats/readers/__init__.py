"""The parts behind `read_documents`: which files to read, in which format, and each reader."""
