"""The options that name a collection's documents, topics and judgements."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ir_lm.errors import ParameterError, notices
from ir_lm.formats.io.index_names import holds_index
from ir_lm.inputs.sources import is_dataset
from ir_lm.inputs.topics import TopicInput
from ir_lm.integrations import DATASET_PREFIX
from ir_lm.messages import listed
from ir_lm.options import option

if TYPE_CHECKING:
    from ir_lm.formats.documents.source import DocumentSource

CACHE_TAG = "CACHEDIR.TAG"
"""A file in a study's cache, by which backup programs too know a folder that can be made again."""

FilesByRole = dict[str, list[str | PathLike[str]]]
"""The files that an experiment reads, under headings such as "topics" and "runs"."""


@dataclass(frozen=True, kw_only=True)
class CollectionInput:
    """Where the documents, topics and judgements are."""

    dataset: str | None = None
    """A data set of ir_datasets, such as beir/scifact/test. It gives the documents, topics and
    judgements that other flags do not."""

    docs: tuple[str, ...] = ()
    """Files, folders or archives of documents. A collection's folder, such as BEIR's or MTEB's,
    brings its topics and judgements."""

    index: Path | None = None
    """An index to use instead of --docs; with --docs, the folder to keep the new index in."""

    topics: str | None = None
    """A file of queries, or irds:NAME."""

    qrels: str = ""
    """A file of judgements, or irds:NAME."""

    overwrite: bool = False
    """With --docs and --index, replace the index that is there."""

    @property
    def has_documents(self) -> bool:
        """Whether there is anything to search, as there is not when only run files are compared."""
        return bool(self.docs or self.index)

    def completed(self, *, only_runs: bool, needs_qrels: bool = True) -> Self:
        """A copy with the parts that a data set or a folder brings. None may be missing."""
        from ir_lm.formats.judgements.folders import files_by_label

        whole = self
        if self.dataset:
            dataset = DATASET_PREFIX + self.dataset.removeprefix(DATASET_PREFIX)
            whole = whole._judged_by(dataset)
            if not self.docs and self._must_build_index(only_runs=only_runs):
                whole = replace(whole, docs=(dataset,))
        if len(whole.docs) == 1 and Path(whole.docs[0]).is_dir():
            folder = whole.docs[0]
            if whole.topics is None and files_by_label("topics", Path(folder)):
                whole = replace(whole, topics=folder)
            if not whole.qrels and files_by_label("judgements", Path(folder)):
                whole = replace(whole, qrels=folder)

        if not (whole.has_documents or only_runs):
            raise ParameterError(
                f"name the documents with {option('docs')} or {option('dataset')}, or an index"
                f" with {option('index')}"
            )
        if needs_qrels and not whole.qrels:
            raise ParameterError(f"name the {option('qrels')} file")
        if whole.has_documents and whole.topics is None:
            raise ParameterError(f"name the {option('topics')} file")
        return whole

    def files(self, topic_input: TopicInput, split: str | None) -> FilesByRole:
        """The files that are read beside the documents."""
        from ir_lm.formats.judgements.folders import files_of

        files: FilesByRole = {"index": [], "topics": [], "judgements": []}
        if self.index and not self.docs:
            files["index"].extend(sorted(self.index.glob("*")))
        if self.topics:
            files["topics"] = topic_input.files(self.topics)
        if self.qrels and not is_dataset(self.qrels):
            files["judgements"] = files_of("judgements", self.qrels, split)
        return files

    def _judged_by(self, source: str) -> Self:
        """A copy that takes from the source whichever of topics and judgements is not named."""
        return replace(self, topics=self.topics or source, qrels=self.qrels or source)

    def _must_build_index(self, *, only_runs: bool) -> bool:
        if self.index is None:
            return not only_runs
        return self.overwrite or not holds_index(self.index)


def without_own_files(
    documents: "DocumentSource", inputs: FilesByRole, report: Path | None
) -> "DocumentSource":
    """The documents, less the experiment's own files, which a folder or a wildcard may bring.

    These are its other inputs, its report, and any folder that an experiment or a study wrote.
    """
    files = documents.files
    named = {Path(path).resolve() for paths in inputs.values() for path in paths}
    if report:
        named.add(report.resolve())
    others = [file for file in files if file.resolve() in named]
    if others:
        notices.warning(f"left out of the documents, as other inputs: {listed(map(str, others))}")
    folders = [file.parent for file in files if _marks_own_folder(file)]
    if folders:
        notices.info(f"left out of the documents, as earlier results: {listed(map(str, folders))}")
    left_out = {*others, *(file for file in files if any(map(file.is_relative_to, folders)))}
    if not left_out:
        return documents
    if left_out.issuperset(files):
        raise ParameterError(
            f"{option('docs')} names only the experiment's own topics, judgements or runs"
        )
    return documents.only(set(files) - left_out)


def _marks_own_folder(file: Path) -> bool:
    """Whether the file shows its folder to be a study's cache, or the output of an experiment."""
    if file.name == "record.json":
        return all(file.with_name(f"results.{kind}").is_file() for kind in ("csv", "md", "tex"))
    return file.name == CACHE_TAG and file.with_name("indexes").is_dir()
