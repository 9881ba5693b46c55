import io.anserini.analysis.AnalyzerUtils;
import io.anserini.search.topicreader.CacmTopicReader;
import java.io.PrintWriter;
import java.nio.file.Path;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.store.FSDirectory;

/** Writes Anserini's terms of CACM. The arguments are its index, the topics and a folder. */
public class AnseriniTerms {
  public static void main(String[] arguments) throws Exception {
    try (var index = DirectoryReader.open(FSDirectory.open(Path.of(arguments[0])));
        var file = new PrintWriter(Path.of(arguments[2], "documents.tsv").toFile(), "UTF-8")) {
      for (int number = 0; number < index.maxDoc(); number++) {
        var document = index.storedFields().document(number);
        write(file, document.get("id"), document.get("contents"));
      }
    }
    try (var file = new PrintWriter(Path.of(arguments[2], "topics.tsv").toFile(), "UTF-8")) {
      for (var topic : new CacmTopicReader(Path.of(arguments[1])).read().entrySet()) {
        write(file, topic.getKey().toString(), topic.getValue().get("title"));
      }
    }
  }

  static void write(PrintWriter file, String id, String text) {
    file.println(id + "\t" + String.join(" ", AnalyzerUtils.analyze(text)));
  }
}
