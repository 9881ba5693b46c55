"""Makes small PDF, Word and WARC files, for the tests and the fuzzer."""

import io
import zipfile


def stream(content, entries=b""):
    return b"<<%s/Length %d>>\nstream\n%s\nendstream" % (entries, len(content), content)


def lines(*texts):
    """A page's content, with each text on a line. Character 1 is the ligature fi."""
    return b"BT /F 12 Tf 14 TL 50 700 Td %s ET" % b" ".join(b"(%s) Tj T*" % text for text in texts)


PICTURE = b"q 100 0 0 100 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q"


def pdf(*pages, title=b"", trailer=b"", forms=(), field=b""):
    """A PDF with these contents of pages. A content or form draws form N with `/XN Do`.

    Each page shows the `field`, which is the value of a box to fill in.
    """
    first_page = 4 + len(forms)
    named_forms = b"".join(b"/X%d %d 0 R" % (number, 4 + number) for number in range(len(forms)))
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi]>>>>"
    resources = b"/Resources<</Font<</F%s>>/XObject<<%s>>>>" % (font, named_forms)
    kids = b" ".join(b"%d 0 R" % (first_page + 2 * number) for number in range(len(pages)))
    box = b"%d 0 R" % (first_page + 2 * len(pages)) if field else b""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % (box and b"/AcroForm<</Fields[%s]>>" % box),
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
        b"<</Title(%s)>>" % title,
        *(stream(form, b"/Subtype/Form/BBox[0 0 612 792]" + resources) for form in forms),
    ]
    for content in pages:
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]%s/Annots[%s]/Contents %d 0 R>>"
        objects += [page % (resources, box, len(objects) + 2), stream(content)]
    if field:
        widget = b"<</Subtype/Widget/FT/Tx/T(a)/Rect[50 600 300 620]/DA(/Helv 9 Tf)/V(%s)>>"
        objects.append(widget % field)
    data = b"%PDF-1.4\n"
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    end = b"trailer\n<</Size %d/Root 1 0 R/Info 3 0 R%s>>\nstartxref\n%d\n%%%%EOF\n"
    return data + table + end % (len(objects) + 1, trailer, len(data))


def paragraph(*runs):
    return "<w:p>{}</w:p>".format("".join(f"<w:r><w:t>{run}</w:t></w:r>" for run in runs))


def docx(body, notes="", title="", prolog="", title_style="Title"):
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    document = f"<w:document {namespace}><w:body>{body}</w:body></w:document>"
    style = f'<w:style w:styleId="{title_style}"><w:name w:val="Title"/></w:style>'
    parts = {
        "docProps/core.xml": f'<c xmlns:dc="urn:dc"><dc:title>{title}</dc:title></c>',
        "word/document.xml": prolog + document,
        "word/footnotes.xml": f"<w:footnotes {namespace}>{notes}</w:footnotes>",
        "word/styles.xml": f"<w:styles {namespace}>{style}</w:styles>",
        "word/header1.xml": f"<w:hdr {namespace}>{paragraph('running head')}</w:hdr>",
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def warc_record(name, block, kind="response", extra="", version="1.0", end="\r\n"):
    header = (
        f"WARC/{version}\nWARC-Type: {kind}\nWARC-Target-URI: http://example.org/{name}\n{extra}"
        f"WARC-Record-ID: <urn:{name}>\nContent-Length: {len(block)}\n\n"
    )
    return header.replace("\n", end).encode() + block + 2 * end.encode()


def response(payload, content_type="text/html", status="200 OK", extra=""):
    return f"HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\n{extra}\r\n".encode() + payload
