"""The formats in which a file is one document: HTML, XML, Markdown, reST, PDF and Word."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from ir_lm.errors import InputError
from ir_lm.formats.documents.declaration import UnreadableFileError
from ir_lm.formats.io import parser_process, sources
from ir_lm.formats.io.parser_process import ContentError, parse_within_limits
from tests.formats.documents.made_files import PICTURE, docx, lines, paragraph, pdf


@pytest.fixture
def page(read):
    """Reads a file as its title, and its text on one line."""

    def page(name, content, **options):
        [(_, fields, _)] = read(name, content, **options)
        return fields.get("title", ""), " ".join(fields.get("text", "").split())

    return page


def test_html_gives_what_a_browser_shows(read):
    markup = """<!DOCTYPE html><HTML><title>A &amp;\n B</title><style>p {}</style><!-- <p>no -->
    <p title="a > b">un<b>brok</b>en</p><li>one<li>two<br/>0 < x &lt;i&gt;</p>"""
    assert read("p.html", markup) == [
        ("p", {"title": "A & B", "text": "unbroken\none\ntwo\n0 < x <i>"}, {"path": "p.html"})
    ]


@pytest.mark.parametrize("padding", ["", "<p></p>" * 400], ids=["small", "large"])
@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("SO<SUB>4</SUB> 2<sup>nd</sup> <a href=x>owl</a>s a<!-- -->b", "SO4 2nd owls ab"),
        ('<span class="a">os.</span><span class="b">sep</span>', "os.sep"),
        ("<a href=x>Home</a><A href=y>Shop</A>", "Home Shop"),
        ("<b><a href=x>Home</a></b><b><a href=y>Shop</a></b>", "Home Shop"),
        ("moon<sup><a href=#n>1</a></sup> sea<a href=#m><sup>2</sup></a>", "moon 1 sea 2"),
        ("<i>Darwin</i><SUP class=n>1</SUP> <i>m</i><sup>2</sup> a<sup>b", "Darwin 1 m2 a b"),
        ("<td>a</td><td>b</td><my-card>c</my-card>d<button>e</button>", "a b c d e"),
        ('<img alt="x <b>y</b>" src=z><p data-x="<p>no">yes', "yes"),
        ("<svg><title>Bin</title><desc>d</desc><text>label</text></svg>", "label"),
        ("<script>'</div>no'</script><template>no</template><noscript>no</noscript>a", "a"),
        ('<script src="x"/><p>kept', "kept"),
        ("<nav><div>no</nav>a<div role=navigation>no</div><p role>b</html>c", "a b c"),
        ("<p hidden>no</p><i aria-hidden=true>menu</i>a", "a"),
        ('<span class="badge">c</span><span class="badge red">go</span>up', "c go up"),
        ("<span class=tag>c</span><span class='tag'>go</span>", "c go"),
        ('<span class="tagline">mo</span><span lang=en>on</span>', "moon"),
        ('<i class="material-icons">search</i>Find<mat-icon>home</mat-icon>', "Find"),
        ('a<span class="big material-symbols-outlined">arrow_back</span>b', "a b"),
        ('<div style="display:none">no</div><p style="top:0; DISPLAY: none">no</p>a', "a"),
        ('<p id=more style="display:none">a</p><p role=tabpanel hidden>b</p>', "a b"),
        ("<h2>Diet<a href=#diet>&para;</a></h2>C# ¶", "Diet C# ¶"),
        ("<header>no<h1>Owls</h1></header><main>a<article>b</article></main>no", "Owls a b"),
        ("<html><pre>a\n\n b</pre>c</html>", "a b c"),
        ("<main> </main><p>outside", "outside"),
        ("<ruby>東<rt>とう</rt></ruby>京", "東京"),
        ("<font>" * 3000 + "deep", "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_html_text(markup, text, padding, page):
    assert page("p.html", padding + markup) == ("", text)


@pytest.mark.parametrize("named", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("declaration", "encoding", "word"),
    [
        ("<meta charset=utf-8>", "utf-8", "Ák”"),
        ('<meta charset="ISO-8859-1">', "cp1252", "œuf"),
        ('<meta http-equiv=Content-Type content="text/html; charset=koi8-r">', "koi8-r", "сова"),
        ('<?xml version="1.0" encoding="Shift_JIS"?>', "shift_jis", "梟"),
        ("\ufeff<meta charset=koi8-r>", "utf-8", "é"),
    ],
)
def test_a_page_is_read_in_its_declared_encoding(declaration, encoding, word, named, page):
    assert page("p.html", f"{declaration}<p>{word}".encode(encoding), encoding=named) == ("", word)


def test_no_encoding_is_guessed(page):
    with pytest.raises(InputError, match="line 2: is not UTF-8"):
        page("p.html", b"<p>\nth\xe9")
    assert page("p.html", b"<p>th\xe9", encoding="cp1252") == ("", "thé")
    assert page("p.html", "<p>thé".encode("utf-16"), encoding="utf-16") == ("", "thé")
    with pytest.raises(UnreadableFileError, match="declares the encoding utf-8, but line 1"):
        page("p.html", b"<meta charset=utf-8>th\xe9")


def word_runs(markup):
    """A paragraph in which each character is a run, and what `<sup>` encloses is raised."""
    styles = ["", '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>']
    runs = (
        f"<w:r>{styles[number % 2]}<w:t>{character}</w:t></w:r>"
        for number, piece in enumerate(re.split("</?sup>", markup))
        for character in piece
    )
    return f"<w:p>{''.join(runs)}</w:p>"


@pytest.mark.parametrize("suffix", ["html", "md", "xml", "rst", "docx"])
@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Darwin<sup>2</sup>, Li<sup>1,2</sup> Acme<sup>TM</sup>", "Darwin 2, Li 1,2 Acme TM"),
        ("10<sup>6</sup> 10<sup>2</sup> in 1859.<sup>12</sup>", "10 6 10 2 in 1859. 12"),
        ("at <sup>1</sup>Oxford, <sup>14</sup>C", "at 1 Oxford, 14C"),
        ("1<sup>st</sup> XIX<sup>e</sup> 5km<sup>2</sup> Ca<sup>2+</sup>", "1st XIXe 5km2 Ca2+"),
    ],
)
def test_a_superscript_is_parted_unless_it_belongs_to_the_word(markup, text, suffix, page):
    if suffix == "rst":
        markup = markup.replace("<sup>", "\\ :sup:`").replace("</sup>", "`\\ ")
    content = docx(word_runs(markup)) if suffix == "docx" else markup
    assert page(f"p.{suffix}", content) == ("", text)


def test_xml_keeps_all_its_text(page):
    markup = "<a><title>On <i>E</i>. coli</title><nav>x</nav><b2><![CDATA[1 < 2]]></b2></a>"
    assert page("p.xml", markup) == ("On E. coli", "x 1 < 2")


def test_the_declarations_of_xml_are_not_text(page):
    declarations = (
        "<!ELEMENT a (#PCDATA)>\n<!-- it's ]> -->\n<!ATTLIST a n CDATA '[1]'>"
        '<!ENTITY firm "<b>Acme</b> Tools">'
    )
    markup = f"<!DOCTYPE a [\n{declarations}\n]>\n<a>&firm; &amp; [sons]></a>"
    assert page("p.xml", markup) == ("", "Acme Tools & [sons]>")
    assert page("p.xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>&e9;') == ("", "&e8;" * 10)


@pytest.mark.parametrize(
    ("markup", "title", "text"),
    [
        ("# Owls #\nsee [this](http://a.org/(b) 'tip')", "Owls", "see this"),
        ("Owls\n====\n**h**oot [a][b]\n\n[b]: file:///c", "Owls", "hoot a"),
        ("```sh\n# code <b>\n```\n## C#", "C#", "# code <b>"),
        ("a|b\n-|-\nc|d\n\n![an owl](owl.png)", "", "a b c d an owl"),
        ('<h1 align="center">Owls</h1>\n\n<!-- no -->CO<sub>2</sub>', "Owls", "CO2"),
        ("the <title> of a List<String>, and more", "", "the <title> of a List<String>, and more"),
        ("---\nA rule above\n\n---\nand below", "", "A rule above and below"),
    ],
)
def test_markdown(markup, title, text, page):
    assert page("p.md", markup) == (title, text)


@pytest.mark.parametrize("lead", ["", "Paste the ", "<div>\nPaste the ", "> "])
@pytest.mark.parametrize(
    "words",
    [
        *('<script src="widget.js">', "<script>", '<style type="text/css">', "<iframe src=a>"),
        *("<textarea>", "<title>", "<plaintext>", "<template>", "<nav>", "<!-- a", "<?php"),
        *("<![CDATA[", '<a href="b', "<repo-url>", "<api key>"),
    ],
)
def test_a_tag_that_markdown_never_closes_is_text(lead, words, page):
    later = "<script>no()</script>\n\n<iframe src=b>\n\n</iframe>\n\n<!-- no -->\n\nlast"
    markup = f"{lead}{words}\n\n## Billing\n\n[refunds](no)\n\n{later}"
    shown = "Paste the " * ("Paste" in lead) + words
    assert page("p.md", markup) == ("Billing", f"{shown} refunds last")


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("before\n\n<main>\ninside\n</main>\n\nafter", "before inside after"),
        ('<div role="navigation">\n\na <span hidden="">b\n\nc', "a b c"),
        ("<Tabs>\n\na<br>b<img src=c>d<Icon/>un<wbr>cut\n\n</Tabs>", "a b d uncut"),
        ("<style>\n\np {}\n</style>\n\n<!--\n\nno\n-->\na <!-- <b> --> b", "a b"),
        ("|a|b|\n|-|-|\n|`c|d`|e [f](no)|\n|g|\n|h\\|i|j|", "a b `c d` e f g h|i j"),
        ("<div>a\n<style>\np {}\n\nq {}\n</style>\n<!-- no\n\nno -->\n</div>\n\n*b*", "a b"),
        ("a[^1]\n\n[^1]: https://no.example", "a^1"),
        ("<details><summary>\n\n**a**</summary>", "a"),
        ("> a|b\n> -|-\n> c|d|e", "a b c d e"),
        ("a[^1] [b]\n\n[b]: no\n[^1]: Wikipedia", "a[^1] b [^1]: Wikipedia"),
    ],
)
def test_markdown_loses_no_prose_and_gains_no_markup(markup, text, page):
    assert page("p.md", markup) == ("", text)


def test_front_matter_is_metadata_and_keeps_its_values(read):
    settings = (
        "# a comment\nTitle: >\n  Owls:\n  a life\nid: 4\ntags: [a, 'b, c']\nby: {name: Ada}\n"
        "country: NO\nversion: 1.10\ncode: 007\ndraft: true\ndate: 2020-02-30\nscore: 2.5"
    )
    [(_, fields, metadata)] = read("p.md", f"---\n{settings}\n---\n# Diet")
    assert fields == {"title": "Owls: a life", "text": "Diet"}
    assert metadata == {
        **{"page.id": 4, "tags": ["a", "b, c"], "by": {"name": "Ada"}, "country": "NO"},
        **{"version": "1.10", "code": "007", "draft": True, "date": "2020-02-30", "score": 2.5},
        "path": "p.md",
    }


@pytest.mark.parametrize(
    "settings", ["title: a: b", "a: &x [1]\nb: *x", "a: !!python/name:os.getcwd", "a: !!int x"]
)
def test_unusable_front_matter_is_searched_as_text(settings, page, caplog):
    title, text = page("p.md", f"---\n{settings}\n---\n# Diet\nmice")
    assert (title, text) == ("Diet", " ".join([*settings.split(), "mice"]))
    assert "front matter is searched as text" in caplog.text


RST = """\
.. _label:

======
:mod:`sea` tides
======

.. a comment
.. index:: single: unseen
.. py:function:: level(port)
   :noindex:

   See :func:`~sea.depth`, :ref:`the guide <guide-label>` and `charts <http://a.org>`_ [1]_.

   .. versionadded:: 3.2 H\\ :sub:`2`\\ O

.. code-block:: python
   :caption: Sample

   f(*args)

.. figure:: moon.png
   :width: 3

   Moon

== ==
a  b
== ==

.. [1] Note
"""


def test_rst_keeps_the_text_of_any_role_or_directive(page):
    text = "level(port) See depth, the guide and charts . 3.2 H2O Sample f(*args) Moon a b Note"
    assert page("p.rst", RST) == ("sea tides", text)


def test_rst_applies_substitutions(page):
    markup = (
        "|Name|\n======\n\n|full| at |unknown| |logo|\n\n.. |name| replace:: Bilby\n"
        ".. |full| replace:: |name| *Pro*\n.. |logo| image:: no.png"
    )
    assert page("p.rst", markup) == ("Bilby", "Bilby Pro at unknown")


def test_rst_substitutions_do_not_swell(page):
    levels = "".join(f".. |s{level + 1}| replace:: {f'|s{level}| ' * 10}\n" for level in range(30))
    text = page("p.rst", f"|s30|\n\n.. |s0| replace:: ha\n{levels}")[1]
    assert "ha" in text
    assert len(text) < 50_000


@pytest.mark.parametrize("lead", ["", "#. ", ":field: "])
@pytest.mark.parametrize(
    "directive",
    [
        "include:: {}",
        "raw:: html\n{indent}   :file: {}",
        "csv-table::\n{indent}   :file: {}",
    ],
)
def test_rst_reads_no_other_file(directive, lead, page, write):
    other = write("other.txt", "private")
    markup = f"open\n\n{lead}.. " + directive.format(other, indent=" " * len(lead))
    text = page("p.rst", markup)[1]
    assert text.startswith("open")
    assert "private" not in text


def test_pdf(page):
    content = pdf(lines(b"\x01ne re-", b"trieval"), lines(b"next page"), title=b"Tides")
    assert page("p.pdf", content) == ("Tides", "fine re- trieval next page")
    assert page("p.pdf", pdf(lines(b"G\xc8odel, it\xc2s"))) == ("", "Gödel, it´s")
    assert page("p", pdf(lines(b"a"), title=b"Microsoft Word - draft")) == ("", "a")


@pytest.mark.parametrize("title", [b"PowerPoint Presentation", b"Slide 1", b"Document1", b"a.pptx"])
def test_a_stand_in_is_no_title(title, page):
    assert page("p.pdf", pdf(lines(b"a"), title=title)) == ("", "a")


def test_a_raised_number_in_a_pdf_is_parted_from_its_word(page):
    content = b"BT /F 12 Tf 50 700 Td (sha256 Darwin) Tj /F 8 Tf 4 Ts (12) Tj ET"
    assert page("p.pdf", pdf(content)) == ("", "sha256 Darwin 12")


@pytest.mark.parametrize("word", ["مكتبة", "سلام"])
@pytest.mark.parametrize("is_marked", [False, True])
def test_arabic_in_a_pdf_is_in_the_order_of_reading(word, is_marked, page):
    # As Chromium does, this draws from the left, and says what each glyph stands for.
    glyph = b"/Span<</ActualText<FEFF%04X>>>BDC (n) Tj EMC "
    glyphs = b"".join(glyph % ord(letter) for letter in reversed(word))
    content = b"/ReversedChars BMC %s EMC" % glyphs if is_marked else glyphs
    assert page("p.pdf", pdf(b"BT /F 12 Tf 50 700 Td %s ET" % content)) == ("", word)


def test_arabic_that_is_in_order_stays_so(page):
    content = b"BT /F 12 Tf 50 700 Td /Span<</ActualText<FEFF062F06270631>>>BDC (nnn) Tj EMC ET"
    assert page("p.pdf", pdf(content)) == ("", "دار")


def test_what_is_filled_into_a_form_is_read(page):
    assert page("p.pdf", pdf(lines(b"Name:"), field=b"Ada Wombat")) == ("", "Name: Ada Wombat")


def test_a_stamp_does_not_hide_that_a_page_is_scanned(page, caplog):
    scan = b"q 6 0 0 7 0 0 cm %s Q " % PICTURE
    stamp = lines(b"Scanned with Pocket Lens")
    page("p.pdf", pdf(scan + stamp, scan + lines(*[b"recognised"] * 20), PICTURE + b" " + stamp))
    assert "little or no text on 1 of its 3 pages" in caplog.text


def test_scanned_pages_among_others_are_counted(page, caplog):
    assert page("p.pdf", pdf(lines(b"cover"), PICTURE, b"")) == ("", "cover")
    assert "no text on 1 of its 3 pages" in caplog.text


def test_word(page):
    body = (
        '<w:p><w:pPr><w:pStyle w:val="Title"/></w:pPr><w:r><w:t>Tides</w:t></w:r></w:p>'
        + paragraph("mo", "on")
        + "<w:p><w:r><w:t>re</w:t><w:softHyphen/><w:t>flux</w:t><w:tab/><w:t>X</w:t>"
        "<w:noBreakHyphen/><w:t>ray</w:t><w:instrText>HYPERLINK no</w:instrText></w:r>"
        "<w:del><w:r><w:delText>no</w:delText></w:r></w:del></w:p>"
        f"<w:tbl><w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr></w:tbl>"
    )
    text = "moon reflux X-ray a b note"
    assert page("p.docx", docx(body, paragraph("note"))) == ("Tides", text)
    assert page("p.docx", docx(body, paragraph("note"), "Sea")) == ("Sea", f"Tides {text}")


def test_the_style_title_is_found_in_any_language(page):
    heading = '<w:p><w:pPr><w:pStyle w:val="Titel"/></w:pPr><w:r><w:t>Ebbe</w:t></w:r></w:p>'
    assert page("p.docx", docx(heading, title_style="Titel")) == ("Ebbe", "")


def test_a_document_inside_a_word_file_is_named(page, caplog):
    assert page("p.docx", docx(paragraph("cover") + "<w:altChunk/>")) == ("", "cover")
    assert "p.docx: embeds a document that is not read" in caplog.text


LOCK = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/ID[(a)(a)]" % (b"o" * 32, b"u" * 32)
ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
UNREADABLE = [
    ("locked.pdf", pdf(lines(b"a"), trailer=LOCK), "is encrypted"),
    ("scan.pdf", pdf(PICTURE, title=b"Scan"), "may be scanned"),
    ("cut.pdf", pdf(lines(b"a"))[:90], "is damaged"),
    ("empty.pdf", b"", "is damaged"),
    ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "is encrypted"),
    ("cut.docx", docx(paragraph("a"))[:300], "is damaged"),
    ("blank.docx", docx("<w:p/>"), "has no text"),
    ("titled.docx", docx("<w:p><w:drawing/></w:p>", title="Scan"), "only pictures"),
    ("shell.docx", docx("<w:altChunk/>"), "embeds a document"),
    ("deep.docx", docx("<w:p>" * 5000 + "</w:p>" * 5000), "nested too deeply"),
    (
        "swelling.docx",
        docx(paragraph("&e9;"), prolog=f'<!DOCTYPE d [<!ENTITY e0 "ha">{ENTITIES}]>'),
        "is damaged",
    ),
    ("deep.html", "<div>" * 20_000 + "</div>" * 20_000, "over the limit of 10,000"),
    ("deep.md", ">" * 200 + "lost", "over the limit of 100"),
]


@pytest.mark.parametrize(
    ("name", "content", "cause"), UNREADABLE, ids=[row[0] for row in UNREADABLE]
)
def test_a_file_without_text_is_named_with_the_cause(name, content, cause, page):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        page(name, content)


def test_a_word_file_is_not_unpacked_past_the_limit(page):
    with pytest.raises(InputError, match="unpacks to over the limit"):
        page("p.docx", docx(" " * sources.MAX_RECORD_BYTES))


def test_an_unreadable_file_can_be_reported_from_another_process():
    error = pickle.loads(pickle.dumps(UnreadableFileError("a.pdf", "is encrypted")))
    assert (str(error), error.problem) == ("a.pdf: is encrypted", "is encrypted")


def test_a_parser_that_runs_away_is_ended_and_the_next_file_is_read(page, monkeypatch):
    # Each form draws the next ten times.
    forms = [b"/X%d Do " % (number + 1) * 10 for number in range(10)] + [lines(b"a")]
    with monkeypatch.context() as patch:
        patch.setattr(parser_process, "LEAST_SECONDS", 0.2)
        with pytest.raises(UnreadableFileError, match="too intricate"):
            page("p.pdf", pdf(b"/X0 Do", forms=forms))
    assert page("p.pdf", pdf(lines(b"a"))) == ("", "a")


def test_threads_get_their_own_answers():
    def upper(text):
        return parse_within_limits(str.upper, text, seconds_per_megabyte=1)

    texts = [f"text {number}" * number for number in range(200)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(upper, texts)) == [text.upper() for text in texts]


def test_any_failure_of_a_parser_blames_the_content():
    with pytest.raises(ContentError, match="is damaged"):
        parse_within_limits(int, "x", seconds_per_megabyte=1)
