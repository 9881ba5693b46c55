import io
import json
import os
import random
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from ir_lm import Index, InputError, read_documents
from ir_lm.cli.main import main
from ir_lm.formats.documents import receipts
from ir_lm.formats.io import sources
from ir_lm.storage.files.folder import DiskFolder

WORDS = ["moon", "tide", "reef", "gull", "kelp", "sand", "wave", "salt"]


def put(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def lines(**texts):
    return "".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in texts.items())


def contents(index):
    return {document.id: (document.fields, document.metadata) for document in index.documents()}


def texts(index):
    return {document.id: document.text for document in index.documents()}


def commit_of(index):
    return Index.open(index.path).snapshot.encoded_manifest


@pytest.fixture
def notes(tmp_path):
    files = {"README.md": "about", "a.txt": "moon", "sub/b.md": "tide", "sub/c.txt": "reef"}
    return put(tmp_path / "notes", files | {"settings.json": '{"indent": 4}'})


@pytest.fixture
def index(notes, tmp_path):
    return Index.build(notes, tmp_path / "index")


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are opened from here on, whether to be hashed or read."""
    names = set()

    def spy(module, name, real):
        def spying(path, *arguments, **options):
            names.add(Path(path).name)
            return real(path, *arguments, **options)

        monkeypatch.setattr(module, name, spying, raising=False)

    spy(sources, "open_bytes", sources.open_bytes)
    spy(receipts, "open", open)
    return names


class Editor:
    """Makes random changes to a folder, in which ids repeat only if that is allowed."""

    def __init__(self, folder, seed, repeats_ids):
        self.folder = folder
        self.random = random.Random(seed)
        self.repeats_ids = repeats_ids
        self.serial = 0

    def text(self):
        return " ".join(self.random.choices(WORDS, k=self.random.randint(1, 5)))

    def name(self):
        self.serial += 1
        return f"n{self.serial}"

    def content(self, suffix):
        count = self.random.randint(1, 3)
        ids = [self.name() for _ in range(count)]
        if self.repeats_ids:
            ids = self.random.sample("uvwxyz", count)
        if suffix == ".jsonl":
            return lines(**{name: self.text() for name in ids})
        if suffix == ".zip":
            data = io.BytesIO()
            with zipfile.ZipFile(data, "w") as archive:
                for name in ids:
                    archive.writestr(f"{name}.txt", self.text())
            return data.getvalue()
        return self.text()

    def create(self):
        suffix = self.random.choice([".txt", ".md", ".jsonl", ".zip"])
        name = self.random.choice(["", "x/", "x/y/"]) + self.name() + suffix
        put(self.folder, {name: self.content(suffix)})

    def change(self):
        files = sorted(path for path in self.folder.rglob("n*") if path.is_file())
        kind = self.random.choice(["create", "edit", "rename", "remove", "touch", "disguise"])
        if kind == "create" or not files:
            return self.create()
        path = self.random.choice(files)
        if kind == "edit":
            put(path.parent, {path.name: self.content(path.suffix)})
        elif kind == "rename":
            path.rename(self.folder / (self.name() + path.suffix))
        elif kind == "remove":
            path.unlink()
        elif kind == "touch":
            path.touch()
        elif path.suffix != ".zip" and os.name == "posix":
            before = path.stat()
            path.write_text(path.read_text().replace(*self.random.sample(WORDS, 2)))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return None


@pytest.mark.parametrize("duplicates", ["error", "skip", "replace"])
def test_after_any_history_it_equals_a_fresh_index(duplicates, tmp_path, monkeypatch):
    folder = put(tmp_path / "folder", {"anchor.txt": "anchor", "README.md": "about"})
    editor = Editor(folder, seed=duplicates, repeats_ids=duplicates != "error")
    for _ in range(6):
        editor.create()
    index = Index.build(folder, tmp_path / "index", duplicates=duplicates)

    def crash(*_):
        raise KeyboardInterrupt

    for step in range(30):
        for _ in range(editor.random.randint(1, 3)):
            editor.change()
        if step % 7 == 3:
            editor.create()
            before = contents(index)
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(DiskFolder, "commit", crash)
                index.sync(folder)
            assert contents(Index.open(index.path)) == before
        if step % 5 == 1:
            index.delete(editor.random.choice(sorted(index.ids())))
        if step % 11 == 5:
            index.compact()
        index.sync(folder)
        fresh = Index.build(folder, duplicates=duplicates)
        assert contents(index) == contents(fresh), step
        mine, theirs = (each.search(" ".join(WORDS), k=99) for each in (index, fresh))
        assert [(hit.id, hit.score) for hit in mine] == [(hit.id, hit.score) for hit in theirs]
        committed = commit_of(index)
        assert index.sync(folder)[:3] == (0, 0, 0)
        assert commit_of(index) == committed
    index.verify()
    assert len(list(index.path.glob("*.folder"))) == 1


def test_only_what_changed_is_opened(index, notes, opened):
    assert index.sync(notes) == (0, 0, 0, 4)
    assert not opened
    put(notes, {"a.txt": "full moon", "d.txt": "gull"})
    (notes / "sub/b.md").unlink()
    assert index.sync(notes) == (1, 1, 1, 2)
    assert opened == {"a.txt", "d.txt"}


def test_a_copied_folder_is_hashed_once_and_not_indexed_again(index, notes, tmp_path, opened):
    copy = shutil.copytree(notes, tmp_path / "copy", copy_function=shutil.copy)
    segments = index.snapshot.manifest.segments
    assert index.sync(copy) == (0, 0, 0, 4)
    assert index.snapshot.manifest.segments == segments
    opened.clear()
    index.sync(copy)
    assert not opened


def test_the_folder_and_the_index_may_both_move(index, notes, tmp_path):
    moved = put(notes.rename(tmp_path / "moved"), {"a.txt": "new moon"})
    index = Index.open(index.path.rename(tmp_path / "other"))
    assert index.sync(moved) == (0, 1, 0, 3)
    assert texts(index)["a"] == "new moon"


def test_the_options_of_the_build_are_used_and_can_be_changed(tmp_path):
    folder = put(tmp_path / "shop", {"a.csv": b"sku,blurb\n1,caf\xe9\n", "secret.txt": "x"})
    options = {"id_field": "sku", "text_fields": ["blurb"], "encoding": "cp1252"}
    index = Index.build(read_documents(folder, exclude="secret*", **options), tmp_path / "index")
    put(folder, {"b.csv": b"sku,blurb\n2,th\xe9\n"})
    index.sync(folder)
    assert texts(index) == {"1": "café", "2": "thé"}
    index.sync(folder, exclude="a.*")
    index.sync(folder)
    assert texts(index) == {"2": "thé"}
    index.sync(folder, encoding="cp1251")
    assert texts(index) == {"2": "thй"}


def test_a_new_pattern_reaches_into_an_archive(notes):
    with zipfile.ZipFile(put(notes, {"set.jsonl": lines(x="kelp")}) / "old.zip", "w") as archive:
        archive.writestr("sub/z.txt", "gull")
        archive.writestr("y.txt", "salt")
    index = Index.build(notes)
    assert index.sync(notes, exclude="sub") == (0, 1, 2, 2)
    assert contents(index) == contents(Index.build(notes, exclude="sub"))


def test_a_pattern_that_matches_nothing_is_named_only_when_it_is_new(index, notes, caplog):
    for _ in range(2):
        index.sync(notes, exclude="drafts")
    index.sync(notes)
    assert caplog.text.count("exclude='drafts' matches nothing") == 1


def test_documents_from_elsewhere_stay(index, notes):
    index.add({"mine": "kelp", "a": "my own"}, duplicates="replace")
    index.delete("sub/b")
    index.add({"sub/b": "mine too"})
    assert index.sync(notes) == (0, 0, 0, 4)
    (notes / "a.txt").unlink()
    (notes / "sub/b.md").unlink()
    assert index.sync(notes) == (0, 0, 0, 2)
    kept = {"mine": "kelp", "a": "my own", "sub/b": "mine too"}
    assert texts(index) == {"README": "about", "sub/c": "reef"} | kept

    put(notes, {"mine.txt": "sand"})
    with pytest.raises(InputError, match="from elsewhere: 'mine'"):
        index.sync(notes)
    index.sync(notes, duplicates="skip")
    (notes / "mine.txt").unlink()
    index.sync(notes)
    assert texts(index)["mine"] == "kelp"


def test_each_of_several_folders_is_followed_alone(tmp_path):
    first = put(tmp_path / "first", {"a.txt": "moon", "same.md": "one", "twin.md": "x"})
    second = put(tmp_path / "second", {"b.txt": "tide", "same.md": "two", "twin.txt": "y"})
    index = Index.build([first, second])
    assert index.sync(first) == (0, 0, 0, 3)
    (first / "a.txt").unlink()
    put(first, {"same.md": "three"})
    index.sync(first)
    assert contents(index) == contents(Index.build([first, second]))
    with pytest.raises(InputError, match="none of the index's folders"):
        index.sync(put(tmp_path / "third", {"c.txt": "reef"}), force=True)


def test_a_page_with_the_id_of_another_folders_is_told_how_to_keep_both(tmp_path):
    first = put(tmp_path / "first", {"a.md": "moon"})
    second = put(tmp_path / "second", {"x.md": "tide"})
    index = Index.build([first, second])
    with pytest.raises(InputError, match=r"'x', in 'x\.md'\. To keep both, rename.*overwrite=True"):
        index.sync(put(first, {"x.md": "reef"}))
    assert len(Index.build([first, second])) == 3
    (first / "x.md").rename(first / "y.md")
    index.sync(first)
    assert texts(index) == {"a": "moon", "x": "tide", "y": "reef"}


def test_a_missing_empty_or_wrong_folder_costs_nothing(index, notes, tmp_path):
    committed = commit_of(index)
    wrong = put(tmp_path / "wrong", {"README.md": "another project", "z.txt": "sand"})
    for folder in (wrong, tmp_path):
        with pytest.raises(InputError, match=r"not those of the folder.*force=True"):
            index.sync(folder)
    shutil.rmtree(notes)
    with pytest.raises(InputError, match="there is no folder"):
        index.sync(notes, force=True)
    notes.mkdir()
    with pytest.raises(InputError, match="not mounted"):
        index.sync(notes)
    with pytest.raises(InputError, match="not those of the folder"):
        index.sync(put(notes, {"lost+found.txt": "x"}))
    assert commit_of(index) == committed
    assert index.sync(wrong, force=True) == (1, 1, 3, 0)


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["notes", "moved"])
def test_a_subfolder_is_refused_and_its_folder_named(index, notes, name, force, monkeypatch):
    monkeypatch.chdir(notes.rename(notes.with_name(name)).parent)
    with pytest.raises(
        InputError, match=f"sub: lies inside the indexed folder {name}, .*sync that"
    ):
        index.sync(Path(name, "sub"), force=force)
    assert index.sync(name) == (0, 0, 0, 4)


def test_a_folder_may_move_into_its_old_place(index, notes, tmp_path):
    notes.rename(tmp_path / "away")
    notes.mkdir()
    assert index.sync((tmp_path / "away").rename(notes / "inner")) == (0, 0, 0, 4)


@pytest.mark.usefixtures("symbolic_links")
def test_a_linked_disk_that_is_gone_costs_nothing(notes, tmp_path):
    disk = put(tmp_path / "disk", {"d.txt": "gull"})
    (notes / "more").symlink_to(disk)
    index = Index.build(notes)
    shutil.rmtree(disk)
    with pytest.raises(InputError, match="more leads nowhere"):
        index.sync(notes)
    assert "more/d" in index


def test_a_collection_that_is_broken_or_emptied_changes_nothing(tmp_path):
    folder = put(tmp_path / "set", {"corpus.jsonl": lines(a="moon", b="tide"), "README": "about"})
    index = Index.build(folder)
    for content, cause in [
        (lines(a="x", b="y") + '{"id": "c", "te', "line 3"),
        ("", "no documents"),
    ]:
        with pytest.raises(InputError, match=cause):
            index.sync(put(folder, {"corpus.jsonl": content}))
        assert texts(index) == {"a": "moon", "b": "tide"}


def test_renaming_every_file_is_no_other_folder(tmp_path):
    folder = put(tmp_path / "one", {"a.txt": "moon"})
    index = Index.build(folder)
    (folder / "a.txt").rename(folder / "b.txt")
    assert index.sync(folder) == (1, 0, 1, 0)


def test_a_repeated_id_names_both_files(tmp_path):
    folder = put(tmp_path / "set", {"old.jsonl": lines(a="moon", b="tide")})
    index = Index.build(folder)
    with pytest.raises(InputError, match=r"old\.jsonl, line 2.*new\.jsonl, line 1"):
        index.sync(put(folder, {"new.jsonl": lines(b="reef")}))


def test_an_empty_index_takes_its_first_folder(notes, tmp_path):
    index = Index.build([], tmp_path / "index")
    (tmp_path / "empty").mkdir()
    assert index.sync(tmp_path / "empty") == (0, 0, 0, 0)
    assert index.sync(notes) == (4, 0, 0, 0)
    assert contents(index) == contents(Index.build(notes))


def test_an_index_without_a_record_is_told_the_cure(notes):
    index = Index.build(list(read_documents(notes)))
    with pytest.raises(InputError, match=r"no record.*duplicates='replace'"):
        index.sync(notes)
    index.add(notes, duplicates="replace")
    (notes / "a.txt").unlink()
    assert index.sync(notes) == (0, 0, 1, 3)


def test_an_index_of_the_first_release_is_told_the_cure(notes, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/indexes-1.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    manifest = min((tmp_path / "old").rglob("ir-lm-manifest.json"))
    with pytest.raises(InputError, match=r"0\.1\.0.*overwrite=True"):
        Index.open(manifest.parent).sync(notes)


def test_no_page_loses_its_id_to_a_namesake(index, notes):
    index.sync(put(notes, {"sub/b.html": "<p>wave"}))
    assert (texts(index)["sub/b"], texts(index)["sub/b.html"]) == ("tide", "wave")
    with pytest.raises(InputError, match=r"a\.md would take the id 'a' from a\.txt"):
        index.sync(put(notes, {"a.md": "salt"}))
    (notes / "a.md").unlink()
    (notes / "sub/b.md").unlink()
    index.sync(notes)
    assert contents(index) == contents(Index.build(notes))
    index.sync(put(notes, {"a.md": "salt"}), keep_suffixes=True)
    assert contents(index) == contents(Index.build(read_documents(notes, keep_suffixes=True)))


@pytest.mark.parametrize("is_moved", [False, True])
def test_adding_one_file_of_the_folder_replaces_its_document(index, notes, is_moved, monkeypatch):
    if is_moved:
        notes = notes.rename(notes.with_name("moved"))
    put(notes, {"sub/b.md": "spring tide", "sub/new.txt": "gull"})
    monkeypatch.chdir(notes / "sub")
    assert index.add("b.md", duplicates="skip") == (0, 0, 1)
    assert index.add(["b.md", "new.txt"]) == (1, 1, 0)
    assert contents(index) == contents(Index.build(notes))
    assert index.sync(notes) == (0, 0, 0, 5)


@pytest.mark.usefixtures("symbolic_links")
@pytest.mark.parametrize(
    ("start", "path", "replaced"),
    [
        (".", "f/l/index.md", "l/index"),
        (".", "f/l", "l/index"),
        (".", "f/s/../l/index.md", "l/index"),
        (".", "f/second/index.md", "l/index"),
        ("f/l", "index.md", "l/index"),
        (".", "f/inner/index.md", "s/index"),
        (".", "way-in/index.md", "s/index"),
        (".", "way-in/../index.md", "index"),
    ],
)
def test_a_file_behind_a_link_has_its_id_in_the_folder(
    start, path, replaced, tmp_path, monkeypatch
):
    put(tmp_path, {"f/index.md": "home", "f/s/index.md": "sub", "e/index.md": "linked"})
    for link, target in {"f/l": "e", "f/second": "e", "f/inner": "f/s", "way-in": "f/s"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    index = Index.build(tmp_path / "f")
    expected = texts(index) | {replaced: "new"}
    put(tmp_path / "f", {f"{replaced}.md": "new"})
    monkeypatch.chdir(tmp_path / start)
    monkeypatch.setenv("PWD", str(tmp_path / start))
    index.add(path, duplicates="replace")
    assert texts(index) == expected
    assert index.sync(tmp_path / "f") == (0, 0, 0, 3)


def test_a_copy_inside_the_folder_is_not_taken_for_the_folder(index, notes, tmp_path):
    copy = shutil.copytree(notes, tmp_path / "copy").rename(notes / "copy")
    assert index.add(put(copy, {"a.txt": "salt"}) / "a.txt") == (1, 0, 0)
    assert (texts(index)["a"], texts(index)["copy/a"]) == ("moon", "salt")


def test_a_file_that_is_added_with_an_option_stays_the_folders(index, notes):
    put(notes, {"sub/c.txt": b"caf\xe9"})
    assert index.add(notes / "sub/c.txt", encoding="latin-1") == (0, 1, 0)
    assert index.sync(put(notes, {"d.txt": "thé"})) == (1, 0, 0, 4)
    assert (texts(index)["sub/c"], texts(index)["d"]) == ("café", "thé")
    (notes / "sub/c.txt").unlink()
    assert index.sync(notes) == (0, 0, 1, 4)
    assert "sub/c" not in index


@pytest.mark.parametrize(
    ("given", "name"),
    [({"encoding": "cp1252"}, "2"), ({"skip_broken": True}, "2"), ({"numbered": True}, "b.csv:1")],
)
def test_the_options_of_add_are_laid_over_the_folders(given, name, tmp_path):
    folder = put(tmp_path / "shop", {"a.csv": "sku,text\n1,tea\n"})
    index = Index.build(folder, exclude="*.log", encoding="cp1252", id_field="sku")
    index.add(put(folder, {"b.csv": b"sku,text\n2,th\xe9\n"}) / "b.csv", **given)
    assert texts(index) == {"1": "tea", name: "thé"}
    (folder / "b.csv").unlink()
    assert index.sync(folder) == (0, 0, 1, 1)
    assert index.ids() == ["1"]


def test_a_table_that_was_added_with_its_own_columns_outlives_an_edit(tmp_path):
    folder = put(tmp_path / "shop", {"a.txt": "moon"})
    index = Index.build(folder)
    table = put(folder, {"b.csv": "sku,blurb\n1,tea\n"}) / "b.csv"
    index.add(table, id_field="sku", text_fields="blurb")
    index.sync(put(folder, {"b.csv": "sku,blurb\n1,tea\n2,ink\n"}))
    assert texts(index) == {"a": "moon", "1": "tea"}


def test_files_that_are_added_together_are_each_read_as_their_folder_is(tmp_path):
    old = put(tmp_path / "old", {"a.txt": "moon"})
    new = put(tmp_path / "new", {"c.txt": "thé"})
    index = Index.build(old, encoding="cp1252")
    index.add([new, put(old, {"b.txt": b"caf\xe9"}) / "b.txt"])
    assert index.sync(old) == (0, 0, 0, 2)
    index.sync(put(new, {"d.txt": "né"}))
    assert texts(index) == {"a": "moon", "b": "café", "c": "thé", "d": "né"}


def test_adding_a_file_that_was_refilled_deletes_nothing(tmp_path):
    folder = put(tmp_path / "inbox", {"batch.jsonl": lines(a="moon")})
    index = Index.build(folder)
    put(folder, {"batch.jsonl": lines(b="tide")})
    index.add(folder / "batch.jsonl")
    assert sorted(index.ids()) == ["a", "b"]
    index.sync(folder)
    assert index.ids() == ["b"]


def test_a_file_that_was_added_against_the_rules_stays(index, notes):
    index.add(put(notes, {".hidden/h.txt": "salt"}) / ".hidden/h.txt")
    index.sync(notes)
    assert ".hidden/h" in index


def test_the_index_does_not_hold_the_folders_path(index, notes):
    stored = b"".join(path.read_bytes() for path in index.path.iterdir())
    assert notes.parent.name.encode() not in stored


def test_the_command(index, notes, capsys):
    put(notes, {"d.txt": "gull", "e.txt": "kelp"})
    assert main(["sync", str(index.path), str(notes), "--exclude", "e.*"]) == 0
    expected = "files: 1 new, 0 changed, 0 removed, 4 unchanged; 5 documents\n"
    assert capsys.readouterr().out == expected
