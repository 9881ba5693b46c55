"""Where the counts are kept. Nothing here knows how documents are scored.

Each part builds on those before it:

- `files` keeps bytes safely: checksummed arrays, a folder, and the manifest that is the commit.
- `segment` says what one set of documents holds, component by component.
- `upgrade` presents the files of an older format as those of the current one.
- `reader` joins the segments of one commit into a snapshot, which is what a search reads.
- `writer` builds and merges segments, and commits them.
"""
