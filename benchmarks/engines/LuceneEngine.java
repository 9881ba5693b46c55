import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import org.apache.lucene.analysis.*;
import org.apache.lucene.analysis.cjk.CJKAnalyzer;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.analysis.snowball.SnowballFilter;
import org.apache.lucene.analysis.standard.StandardTokenizer;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.search.similarities.*;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.*;

/** Builds or searches a Lucene index for lucene.py, speaking the protocol of worker.py. */
public class LuceneEngine {
  static final JsonFactory JSON = new JsonFactory();
  static final Analyzer ANALYZER = analyzer();
  static final String FILTER_KEY = setting("key");

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "build" -> build();
      case "search" -> answerBatches();
      default -> System.out.print(Version.LATEST);
    }
  }

  static String setting(String name) {
    return System.getProperty("benchmark." + name);
  }

  static float parameter(String name) {
    return Float.parseFloat(setting(name));
  }

  static Analyzer analyzer() {
    CharArraySet stopwords =
        setting("stopwords").equals("lucene")
            ? EnglishAnalyzer.ENGLISH_STOP_WORDS_SET
            : CharArraySet.EMPTY_SET;
    String language = setting("language");
    if (language.equals("English")) return new EnglishAnalyzer(stopwords);
    if (language.equals("Chinese")) return new CJKAnalyzer(stopwords);
    return new Analyzer() {
      @Override
      protected TokenStreamComponents createComponents(String field) {
        Tokenizer words = new StandardTokenizer();
        TokenStream kept = new StopFilter(new LowerCaseFilter(words), stopwords);
        return new TokenStreamComponents(words, new SnowballFilter(kept, language));
      }
    };
  }

  static void inParallel(int threads, Callable<Void> work) throws Exception {
    try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
      for (Future<Void> done : pool.invokeAll(Collections.nCopies(threads, work))) done.get();
    }
  }

  static IndexWriter writer() throws IOException {
    IndexWriterConfig config =
        new IndexWriterConfig(ANALYZER).setRAMBufferSizeMB(512).setUseCompoundFile(false);
    return new IndexWriter(new MMapDirectory(Path.of(setting("index"))), config);
  }

  static void build() throws Exception {
    boolean full = Boolean.parseBoolean(setting("full"));
    FieldType textType = new FieldType(full ? TextField.TYPE_STORED : TextField.TYPE_NOT_STORED);
    if (!full) textType.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
    try (IndexWriter writer = writer();
        BufferedReader lines = Files.newBufferedReader(Path.of(setting("corpus")))) {
      inParallel(
          Integer.parseInt(setting("threads")),
          () -> {
            for (String line; (line = lines.readLine()) != null; ) {
              if (!line.isBlank()) writer.addDocument(document(line, textType));
            }
            writer.flushNextBuffer(); // So that the threads write their segments side by side.
            return null;
          });
    }
  }

  static Document document(String line, FieldType textType) throws IOException {
    Document document = new Document();
    try (JsonParser parser = JSON.createParser(line)) {
      parser.nextToken();
      for (String key; (key = parser.nextFieldName()) != null; parser.skipChildren()) {
        parser.nextToken();
        switch (key) {
          case "id", "_id" ->
              document.add(new BinaryDocValuesField("id", new BytesRef(parser.getText())));
          case "title", "text", "contents" ->
              document.add(new Field("text", parser.getText(), textType));
          default -> {
            if (key.equals(FILTER_KEY)) {
              document.add(new LongField("value", parser.getLongValue(), Field.Store.NO));
            }
          }
        }
      }
    }
    return document;
  }

  static Similarity similarity() {
    return switch (setting("model")) {
      case "dirichlet" -> new LMDirichletSimilarity(parameter("mu"));
      case "jm" -> new LMJelinekMercerSimilarity(parameter("lambda_"));
      default -> new BM25Similarity(parameter("k1"), parameter("b"));
    };
  }

  static Query parse(String text) {
    QueryBuilder builder = new QueryBuilder(ANALYZER);
    Query query =
        Boolean.parseBoolean(setting("phrases"))
            ? builder.createPhraseQuery("text", text)
            : builder.createBooleanQuery("text", text);
    if (query == null) return new BooleanQuery.Builder().build();
    if (FILTER_KEY == null) return query;
    long low = Long.parseLong(setting("low"));
    long high = Long.parseLong(setting("high"));
    return new BooleanQuery.Builder()
        .add(query, BooleanClause.Occur.MUST)
        .add(LongField.newRangeQuery("value", low, high), BooleanClause.Occur.FILTER)
        .build();
  }

  static String[] readIds(IndexReader reader) throws IOException {
    String[] ids = new String[reader.maxDoc()];
    BinaryDocValues values = MultiDocValues.getBinaryValues(reader, "id");
    while (values.nextDoc() != DocIdSetIterator.NO_MORE_DOCS) {
      ids[values.docID()] = values.binaryValue().utf8ToString();
    }
    return ids;
  }

  static void answerBatches() throws Exception {
    try (IndexWriter writer = writer()) {
      writer.forceMerge(1); // One segment searches fastest. Done once, and not timed.
    }
    IndexSearcher.setMaxClauseCount(Integer.MAX_VALUE);
    IndexReader reader = DirectoryReader.open(new MMapDirectory(Path.of(setting("index"))));
    IndexSearcher searcher = new IndexSearcher(reader);
    searcher.setSimilarity(similarity());
    String[] ids = readIds(reader);
    List<String> queries = Files.readAllLines(Path.of(setting("queries")));
    for (Scanner requests = new Scanner(System.in); requests.hasNext(); ) {
      if (requests.hasNext("open")) {
        requests.next(); // It keeps nothing of the queries that it has seen.
        continue;
      }
      String[][] rankings = new String[requests.nextInt()][];
      int k = Math.min(requests.nextInt(), ids.length);
      int threads = requests.nextInt();
      // Lucene starts to prune once it has counted this many hits.
      int countedHits = requests.next().equals("exhaustive") ? Integer.MAX_VALUE : k;
      List<String> texts = queries.subList(requests.nextInt(), queries.size());
      AtomicInteger nextQuery = new AtomicInteger();
      long start = System.nanoTime();
      inParallel(
          threads,
          () -> {
            for (int query; (query = nextQuery.getAndIncrement()) < rankings.length; ) {
              var collector = new TopScoreDocCollectorManager(k, countedHits);
              ScoreDoc[] hits = searcher.search(parse(texts.get(query)), collector).scoreDocs;
              rankings[query] = new String[hits.length];
              Arrays.setAll(rankings[query], rank -> ids[hits[rank].doc]);
            }
            return null;
          });
      double seconds = (System.nanoTime() - start) / 1e9;
      long hits = Arrays.stream(rankings).mapToLong(ranking -> ranking.length).sum();
      System.out.println("timed " + seconds + " " + hits);
    }
  }
}
