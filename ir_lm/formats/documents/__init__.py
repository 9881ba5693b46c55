"""From files and Python objects to batches of valid documents.

A path goes through these modules, in this order:

    source      `read_documents` and `as_batches`, which the rest of the package calls
    discovery   which files are to be read. It has a folder's from `listing`, leaves out those that
                `left_out` and `companions` name, and has `naming` give the rest their ids
    files       what is done with one file; `members` picks the files of an archive, and `receipts`
                takes down what each file of a folder held
    detection   which of the formats in `registry` a file is in
    readers     one module for each format, which parses a file into records or tables
    keys        which key of a record is the id, which are searched, and which are metadata
    roles       how `keys` tells that; `nested` finds dotted keys, and `metadata` gathers the rest
    findings    what the user is told of those choices, and of broken records
    values      whether those hold valid ids, text and JSON
    batches     joining the results into batches of a few megabytes

A program's own mappings, records and tables enter at `objects`, and go on to `keys`.
"""
