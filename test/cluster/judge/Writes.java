package judge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellComparator;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.io.hfile.CacheConfig;
import org.apache.hadoop.hbase.io.hfile.HFileContextBuilder;
import org.apache.hadoop.hbase.regionserver.HStoreFile;
import org.apache.hadoop.hbase.regionserver.StoreFileWriter;
import org.apache.hadoop.hbase.util.Bytes;

/** Puts the cells of a request, one to a line, into a table. */
final class Writes {
  private final Connection connection;

  Writes(Connection connection) {
    this.connection = connection;
  }

  /** Sends each cell as a Put or Delete of its own. */
  void mutate(Request request) throws IOException, InterruptedException {
    List<Mutation> mutations = new ArrayList<>();
    for (String[] line : request.body()) {
      Cell cell = Cells.parse(line);
      byte[] row = CellUtil.cloneRow(cell);
      mutations.add(CellUtil.isPut(cell) ? new Put(row).add(cell) : new Delete(row).add(cell));
    }
    try (Table table = connection.getTable(request.table())) {
      table.batch(mutations, new Object[mutations.size()]);
    }
  }

  /** Writes a file for each region and family into a directory, as HFileOutputFormat2 would. */
  void writeFiles(Request request) throws IOException {
    Path dir = new Path(request.arg(1));
    TreeSet<Cell> cells = new TreeSet<>(CellComparator.getInstance());
    request.body().forEach(line -> cells.add(Cells.parse(line)));
    try (Admin admin = connection.getAdmin()) {
      ColumnFamilyDescriptor[] families = admin.getDescriptor(request.table()).getColumnFamilies();
      for (RegionInfo region : Regions.serving(admin, request.table())) {
        for (ColumnFamilyDescriptor family : families) {
          write(new Path(dir, family.getNameAsString()), family, cells.stream()
              .filter(cell -> CellUtil.matchingFamily(cell, family.getName()))
              .filter(cell -> region.containsRow(CellUtil.cloneRow(cell)))
              .toList());
        }
      }
    }
  }

  private void write(Path dir, ColumnFamilyDescriptor family, List<Cell> cells)
      throws IOException {
    if (cells.isEmpty()) {
      return;
    }
    Configuration conf = new Configuration(connection.getConfiguration());
    family.getConfiguration().forEach(conf::set);
    StoreFileWriter writer =
        new StoreFileWriter.Builder(conf, CacheConfig.DISABLED, dir.getFileSystem(conf))
            .withOutputDir(dir)
            .withBloomType(family.getBloomFilterType())
            .withFileContext(new HFileContextBuilder()
                .withCompression(family.getCompressionType())
                .withDataBlockEncoding(family.getDataBlockEncoding())
                .withBlockSize(family.getBlocksize())
                .withIncludesTags(true)
                .build())
            .build();
    for (Cell cell : cells) {
      writer.append(cell);
    }
    writer.appendFileInfo(HStoreFile.BULKLOAD_TIME_KEY, Bytes.toBytes(System.currentTimeMillis()));
    writer.appendFileInfo(HStoreFile.MAJOR_COMPACTION_KEY, Bytes.toBytes(true));
    writer.appendTrackedTimestampsToMetadata();
    writer.close();
  }
}
