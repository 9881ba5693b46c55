"""A format is one declaration in the registry, and everything else follows from it."""

import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ir_lm import read_documents
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.documents import readers, registry
from ir_lm.formats.documents.declaration import BinaryFormat, TextFormat


def read_ledger(source, rules):
    """A line is `ID=TEXT`."""

    def records():
        for number, line in source.lines():
            identifier, equals, text = line.partition("=")
            if equals:
                yield {"id": identifier, "text": text}, number, len(line)

    return rules.from_stream(records(), source.name)


def read_parcel(source, rules):
    """A zip file whose member `parcel` holds the text, much as in a Word file."""
    with source.seekable() as file, zipfile.ZipFile(file) as archive:
        yield rules.from_page({"text": archive.read("parcel").decode()}, source.name)


LEDGER = TextFormat(
    name="ledger",
    summary="An id, = and a text on each line",
    suffixes=("led",),
    recognises=lambda head: head.startswith(b"%ledger"),
    read=read_ledger,
)
PARCEL = BinaryFormat(
    name="parcel",
    summary="A zip file that is one document",
    suffixes=("odt",),
    recognises=lambda start: start.startswith(b"PK") and start[30:36] == b"parcel",
    one_document=True,
    read=read_parcel,
)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def texts(*sources, **options):
    return {document.id: document.text for document in read_documents(*sources, **options)}


@pytest.fixture
def toy_formats(monkeypatch):
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, LEDGER, PARCEL])


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.led", b"d1=moon\n", {}),
        ("a.LED.gz", gzip.compress(b"d1=moon\r\n"), {}),
        ("a.txt", b"%ledger\nd1=moon\n", {}),
        ("a.txt", b"d1=moon\n", {"format": "ledger"}),
        ("a.led", "d1=moon\n".encode("utf-16"), {"encoding": "utf-16"}),
        ("a.zip", zipped({"a.led": "d1=moon", "README": "notes"}), {}),
    ],
    ids=["suffix", "compressed", "content", "option", "encoding", "archive"],
)
def test_a_new_text_format_is_found_and_read(toy_formats, write, name, content, options):
    assert texts(write(name, content), **options) == {"d1": "moon"}


def test_a_new_format_of_many_documents_leaves_its_companions_out(toy_formats, write):
    write("c/README", "notes")
    assert texts(write("c/a.led", "d1=moon").parent) == {"d1": "moon"}


def test_a_new_binary_format_is_read_as_pages(toy_formats, write):
    parcel = zipped({"parcel": "moon"})
    write("c/README", "notes")
    write("c/sea/tide.odt", parcel)
    folder = write("c/packed.odt.gz", gzip.compress(parcel)).parent
    assert texts(folder) == {"README": "notes", "packed.odt": "moon", "sea/tide.odt": "moon"}


def test_until_it_is_registered_a_format_is_refused(write):
    with pytest.raises(InputError, match="not in a format that can be read"):
        texts(write("a.odt", zipped({"parcel": "moon"})))
    with pytest.raises(ParameterError, match="unknown format 'ledger'"):
        read_documents(write("a.led", "d1=moon"), format="ledger")


def test_choices_and_messages_name_a_new_format(toy_formats, write):
    assert registry.format_names()[-2:] == ["ledger", "parcel"]
    with pytest.raises(ParameterError, match=r"choose from jsonl, .*, ledger, parcel"):
        read_documents(write("a.led", "d1=moon"), format="legder")
    with pytest.raises(InputError, match=r"convert it to one of jsonl, .*, ledger, parcel"):
        texts(write("a.png", b"\x89PNG"))


def test_each_reader_is_registered_and_no_two_share_a_name_or_suffix():
    modules = {path.stem for path in Path(readers.__file__).parent.glob("[a-z]*.py")}
    assert {format.name for format in registry.FORMATS} == modules
    suffixes = [suffix for format in registry.FORMATS for suffix in format.suffixes]
    for claimed in (registry.format_names(), suffixes):
        assert len(set(claimed)) == len(claimed)


def test_the_registry_loads_no_heavy_library():
    program = (
        "import sys, ir_lm.formats.documents.registry;"
        "print({'numba', 'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
