package judge;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.mapreduce.CopyTable;
import org.apache.hadoop.hbase.mapreduce.RowCounter;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.util.ToolRunner;

/** Runs HBase's MapReduce tools in this process. Each line of a request is one argument. */
final class Jobs {
  private static final String ROWS = RowCounter.class.getName() + "$RowCounterMapper$Counters";

  private final Configuration conf;

  Jobs(Configuration conf) {
    this.conf = conf;
  }

  void copyTable(Request request) throws Exception {
    int code = ToolRunner.run(new Configuration(conf), new CopyTable(), arguments(request));
    if (code != 0) {
      throw new IOException("CopyTable ended with exit code " + code);
    }
  }

  /** Prints the exit code and the number of rows. */
  void rowCounter(Request request) throws Exception {
    Job[] job = new Job[1];
    RowCounter tool = new RowCounter() {
      @Override
      public Job createSubmittableJob(Configuration jobConf) throws IOException {
        job[0] = super.createSubmittableJob(jobConf);
        return job[0];
      }
    };
    int code = ToolRunner.run(new Configuration(conf), tool, arguments(request));
    long rows = job[0].getCounters().findCounter(ROWS, "ROWS").getValue();
    request.print(String.valueOf(code), String.valueOf(rows));
  }

  private static String[] arguments(Request request) {
    return request.body().stream().map(line -> line[0]).toArray(String[]::new);
  }
}
