"""Lucene's own classes, called from LuceneEngine.java.

LUCENE_CLASSPATH names jars that hold lucene-core and lucene-analysis-common (10 or later) and
jackson-core. JAVA_HOME, or else the PATH, gives a JDK of version 21 or later.
"""

import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.engines.base import Engine
from benchmarks.processes import run_to_end
from benchmarks.workload import LANGUAGE_NAMES

SOURCE = Path(__file__).with_name("LuceneEngine.java")
# The throughput collector, and the vector instructions with which Lucene decodes postings.
JVM_OPTIONS = ("-XX:+UseParallelGC", "--add-modules=jdk.incubator.vector")


class Lucene(Engine):
    name = "lucene"
    models = ("dirichlet", "jm")
    features = ("positions", "phrases", "filters", "other languages", "Chinese")
    warm_up_seconds = 3  # For the JVM to compile the search.

    def missing_software(self) -> str | None:
        if not os.environ.get("LUCENE_CLASSPATH"):
            return "LUCENE_CLASSPATH is not set"
        if not shutil.which(_jdk_program("javac")):
            return "no JDK was found (set JAVA_HOME)"
        return None

    def algorithms(self, threads: int) -> tuple[str, ...]:
        return ("block-max", "exhaustive")

    def prepare(self) -> None:
        compiled = self.folder / "LuceneEngine.class"
        if not compiled.exists() or compiled.stat().st_mtime < SOURCE.stat().st_mtime:
            options = ["-proc:none", "-cp", self._classpath(), "-d", str(self.folder)]
            run_to_end([_jdk_program("javac"), *options, str(SOURCE)], self.log)

    def version(self) -> str:
        return subprocess.run(self._command("version"), capture_output=True, text=True).stdout

    def build_command(self) -> list[str]:
        return self._command("build")

    def search_command(self) -> list[str]:
        return self._command("search")

    def _classpath(self) -> str:
        jars = map(os.path.abspath, os.environ["LUCENE_CLASSPATH"].split(os.pathsep))
        return os.pathsep.join([str(self.folder), *jars])

    def _command(self, action: str) -> list[str]:
        workload = self.workload
        settings = {
            "index": self.index,
            "corpus": workload.corpus,
            "queries": workload.queries,
            "language": LANGUAGE_NAMES[workload.language],
            "stopwords": workload.stopwords,
            "full": workload.full,
            "threads": workload.index_threads,
            "phrases": workload.phrases,
            "model": self.model,
            **self.parameters,
            **(vars(workload.filter) if workload.filter else {}),
        }
        properties = [f"-Dbenchmark.{name}={value}" for name, value in settings.items()]
        java = [_jdk_program("java"), *JVM_OPTIONS, "-cp", self._classpath()]
        return [*java, *properties, "LuceneEngine", action]


def _jdk_program(name: str) -> str:
    home = os.environ.get("JAVA_HOME")
    return str(Path(home, "bin", name).absolute()) if home else name
