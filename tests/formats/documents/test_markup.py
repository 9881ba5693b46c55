"""SMART, TREC and plain text."""

import pytest

from ir_lm.errors import InputError

SMART = (
    ".I 007\r\n.T \r\nTides\r\n.A\r\nAda\r\n.A\r\nBo\r\n.W\r\nThe sea rises\r\n.5 m. daily\r\n"
    ".B\r\n1999\r\n.X\r\n1\t5\t1\r\n.I 8\r\n.I 9\r\n.W inline text\r\n"
)


def test_smart(read, tiny_blocks):
    fields = {"title": "Tides", "text": "The sea rises\n.5 m. daily", "author": "Ada\nBo"}
    expected = [
        ("7", fields, {"source": "1999"}),
        ("8", {}, {}),
        ("9", {"text": "inline text"}, {}),
    ]
    assert read("a.all", SMART * 9) == expected * 9


def test_smart_sections_can_be_picked(read):
    assert read("a.all", SMART, text_fields=["source", "title"], metadata_fields=["citations"])[
        0
    ] == (
        "7",
        {"title": "Tides", "source": "1999"},
        {"citations": "1\t5\t1"},
    )


def test_trec(read):
    content = """<?xml version="1.0"?><!-- a sample -->
    <root><doc><docno> A&amp;1 </docno><DATE>1990</DATE><Byline>Ada</Byline>
    <TEXT><P>R&D if x <y and y> z&hyph;1</P><!-- unseen --><F P=102>caf&eacute; &#233;</F></TEXT>
    <HEADLINE><P>Late</P></HEADLINE><NOVEL>kept</NOVEL></doc>
    <DOC id="B" url='u'><DATE> 1991
    left open</DOC></root>"""
    text = "R&D if x <y and y> z-1\ncafé é\nkept"
    assert read("news", content) == [
        ("A&1", {"title": "Late", "text": text, "author": "Ada"}, {"date": "1990"}),
        ("B", {"text": "left open"}, {"date": "1991", "url": "u"}),
    ]
    assert read("news", content, text_fields=["novel"], metadata_fields=[])[0][1] == {
        "novel": "kept"
    }


def test_trec_web(read):
    content = """<DOC><DOCNO>W1</DOCNO><DOCHDR>\nhttp://example.org/a\nServer: hidden\n</DOCHDR>
    <html><head><title>Home</title><script>if (a<b) go()</script></head><td nowrap>Hi</DOC>"""
    assert read("web", content) == [
        ("W1", {"title": "Home", "text": "Hi"}, {"url": "http://example.org/a"})
    ]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("<DOC><DOCNO>2</DOCNO>\n<DOC><DOCNO>3</DOCNO></DOC>", "has no </DOC> before the next"),
        ("<DOC><DOCNO>2</DOCNO>cut", "cut short"),
        ("<DOC>no id</DOC>", "has no <DOCNO>"),
        ("<DOCNO>2</DOCNO>lost</DOC>", "outside any <DOC>"),
        ("</DOC>", "has no <DOC>"),
    ],
)
def test_broken_trec_is_refused(rest, cause, read):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read("news", "<DOC><DOCNO>1</DOCNO></DOC>\n" + rest)


def test_broken_smart_is_refused(read):
    with pytest.raises(InputError, match=r"line 4: '\.I' must be followed"):
        read("a.all", ".I 1\n.W\nx\n.I\n.W\ny\n")
    with pytest.raises(InputError, match="line 2: a SMART file starts"):
        read("a.all", "\npreface\n.I 1\n", format="smart")


def test_plain_text_is_one_document_unless_lines_are_asked_for(read, caplog):
    assert read("p.txt", "one\n\ntwo\n") == [("p", {"text": "one\n\ntwo"}, {"path": "p.txt"})]
    assert "format='lines'" in caplog.text
    assert read("p.txt", "one\n\ntwo\n", format="lines") == [
        ("p.txt:1", {"text": "one"}, {}),
        ("p.txt:3", {"text": "two"}, {}),
    ]
    assert read("p.txt", "\n") == []
