package judge;

import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.io.ImmutableBytesWritable;
import org.apache.hadoop.hbase.mapreduce.HFileOutputFormat2;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;

/** Drives HFileOutputFormat2 as a job's only reducer would. */
final class OutputFormat {
  private OutputFormat() {}

  /** Takes the table whose settings the files get, the directory, and cells in their order. */
  static void write(Connection connection, Request request) throws Exception {
    Job job = Job.getInstance(connection.getConfiguration());
    try (Table table = connection.getTable(request.table())) {
      HFileOutputFormat2.configureIncrementalLoadMap(job, table.getDescriptor());
    }
    HFileOutputFormat2.setOutputPath(job, new Path(request.arg(1)));
    TaskAttemptContext task = new TaskAttemptContextImpl(job.getConfiguration(),
        new TaskAttemptID("judge", 1, TaskType.REDUCE, 0, 0));
    HFileOutputFormat2 format = new HFileOutputFormat2();
    OutputCommitter committer = format.getOutputCommitter(task);
    committer.setupJob(task);
    RecordWriter<ImmutableBytesWritable, Cell> writer = format.getRecordWriter(task);
    for (String[] line : request.body()) {
      Cell cell = Cells.parse(line);
      writer.write(new ImmutableBytesWritable(CellUtil.cloneRow(cell)), cell);
    }
    writer.close(task);
    committer.commitTask(task);
    committer.commitJob(task);
  }
}
