package judge;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.snapshot.ExportSnapshot;
import org.apache.hadoop.hbase.tool.BulkLoadHFilesTool;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Runs the command-line tools that an operator would. Paths are URLs. */
final class Tools {
  private final Configuration conf;

  Tools(Configuration conf) {
    this.conf = conf;
  }

  /** Takes the snapshot's name, the root that holds it and the root to copy it to. */
  void exportSnapshot(Request request) throws Exception {
    // Checksums of HDFS and of a local disk cannot be compared.
    run(new ExportSnapshot(), "-snapshot", request.arg(0), "-copy-from", request.arg(1),
        "-copy-to", request.arg(2), "-mappers", "1", "-no-checksum-verify");
  }

  /** Takes the table and the directory. */
  void completeBulkLoad(Request request) throws Exception {
    run(new BulkLoadHFilesTool(conf), "-Dcreate.table=no", request.arg(1), request.arg(0));
  }

  /** Copies a directory, as distcp would. */
  void copy(Request request) throws IOException {
    Path from = new Path(request.arg(0));
    Path to = new Path(request.arg(1));
    FileUtil.copy(from.getFileSystem(conf), from, to.getFileSystem(conf), to, false, conf);
  }

  /** Sets the class with which this process reads and writes ZSTD; none means the cluster's. */
  void useZstdCodec(Request request) {
    Configuration changed = new Configuration(conf);
    if (!request.arg(0).isEmpty()) {
      changed.set(Compression.ZSTD_CODEC_CLASS_KEY, request.arg(0));
    }
    Compression.Algorithm.ZSTD.reload(changed);
  }

  private void run(Tool tool, String... args) throws Exception {
    int code = ToolRunner.run(new Configuration(conf), tool, args);
    if (code != 0) {
      throw new IOException(tool.getClass().getSimpleName() + " ended with exit code " + code);
    }
  }
}
