"""Topics, which are the queries of a test collection.

`reader` tells a file's format. `markup` reads SGML and XML, `text` lays out lines as a table, and
`tables` takes the topics from any table or records. `fields` then chooses which text is the query.
"""

from ir_lm.formats.judgements.topics.reader import TopicIds, check_topic_ids, read_topics

__all__ = ["TopicIds", "check_topic_ids", "read_topics"]
