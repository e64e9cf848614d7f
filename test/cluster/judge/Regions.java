package judge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.CompactionState;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.hfile.CacheConfig;
import org.apache.hadoop.hbase.io.hfile.HFile;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.regionserver.HStoreFile;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.CommonFSUtils;
import org.apache.hadoop.hbase.util.FSUtils;
import org.apache.hadoop.hbase.util.RegionSplitter;
import org.apache.hadoop.hbase.util.RegionSplitter.SplitAlgorithm;

/** Changes and lists a table's regions and their files. Every change is complete on return. */
final class Regions {
  private static final long POLL_MILLIS = 20;

  private final Admin admin;
  private final Path root;
  private final FileSystem fs;

  Regions(Admin admin) throws IOException {
    this.admin = admin;
    root = CommonFSUtils.getRootDir(admin.getConfiguration());
    fs = root.getFileSystem(admin.getConfiguration());
  }

  void flush(Request request) throws IOException {
    admin.flush(request.table());
  }

  /** Splits at the row that the second argument gives. */
  void split(Request request) throws IOException, InterruptedException, ExecutionException {
    byte[] row = Bytes.toBytesBinary(request.arg(1));
    for (RegionInfo region : serving(admin, request.table())) {
      if (region.containsRow(row)) {
        admin.splitRegionAsync(region.getRegionName(), row).get();
      }
    }
  }

  /** Splits the first region where HBase sees fit: at the midkey of its largest file. */
  void splitAtMidkey(Request request) throws IOException, InterruptedException, ExecutionException {
    admin.splitRegionAsync(serving(admin, request.table()).get(0).getRegionName()).get();
  }

  /** Merges the region whose index the second argument gives with the next. */
  void merge(Request request) throws IOException, InterruptedException, ExecutionException {
    int first = Integer.parseInt(request.arg(1));
    byte[][] names = serving(admin, request.table()).subList(first, first + 2).stream()
        .map(RegionInfo::getEncodedNameAsBytes).toArray(byte[][]::new);
    admin.mergeRegionsAsync(names, false).get();
  }

  /** Moves the region that holds the row of the second argument to another server. */
  void move(Request request) throws IOException {
    try (RegionLocator locator = admin.getConnection().getRegionLocator(request.table())) {
      HRegionLocation from = locator.getRegionLocation(Bytes.toBytesBinary(request.arg(1)), true);
      ServerName to = admin.getRegionServers().stream()
          .filter(server -> !server.equals(from.getServerName())).findAny().orElseThrow();
      admin.move(from.getRegion().getEncodedNameAsBytes(), to);
    }
  }

  void master(Request request) throws IOException {
    request.print(admin.getMaster().getAddress().toString());
  }

  /** Prints the keys at which an algorithm of RegionSplitter cuts a number of regions. */
  void splitKeys(Request request) throws IOException {
    SplitAlgorithm algorithm =
        RegionSplitter.newSplitAlgoInstance(admin.getConfiguration(), request.arg(0));
    for (byte[] key : algorithm.split(Integer.parseInt(request.arg(1)))) {
      request.print(Bytes.toStringBinary(key));
    }
  }

  /** Major-compacts, also a table that has compaction switched off. */
  void compact(Request request) throws IOException, InterruptedException {
    TableDescriptor table = admin.getDescriptor(request.table());
    if (!table.isCompactionEnabled()) {
      admin.modifyTable(
          TableDescriptorBuilder.newBuilder(table).setCompactionEnabled(true).build());
    }
    // HBase drops a request that meets the compaction with which a region opens.
    for (int round = 0; round < 2; round++) {
      admin.majorCompact(request.table());
      while (admin.getCompactionState(request.table()) != CompactionState.NONE) {
        Thread.sleep(POLL_MILLIS);
      }
    }
    if (!table.isCompactionEnabled()) {
      admin.modifyTable(table); // The regions reopen, which archives the compacted files.
      removeParents(request.table());
    }
  }

  /** Has HBase remove the regions that were split or merged, so that it does not do so later. */
  private void removeParents(TableName table) throws IOException, InterruptedException {
    while (FSUtils.getRegionDirs(fs, CommonFSUtils.getTableDir(root, table)).size()
        > serving(admin, table).size()) {
      admin.runCatalogJanitor();
      Thread.sleep(10 * POLL_MILLIS);
    }
  }

  /** Prints the start key of every region but the first. */
  void splits(Request request) throws IOException {
    serving(admin, request.table()).stream().skip(1)
        .forEach(region -> request.print(Bytes.toStringBinary(region.getStartKey())));
  }

  /** Prints a line for each file in a store's directory, as StoreFile in shell.go has it. */
  void storeFiles(Request request) throws IOException {
    Path table = CommonFSUtils.getTableDir(root, request.table());
    List<RegionInfo> regions = serving(admin, request.table());
    for (int i = 0; i < regions.size(); i++) {
      Path files = new Path(table, regions.get(i).getEncodedName() + "/[^.]*/[^.]*");
      for (FileStatus file : fs.globStatus(files)) {
        String family = file.getPath().getParent().getName();
        if (!family.equals("recovered.edits")) {
          request.print(String.valueOf(i), family, file.getPath().getName(), open(file.getPath()));
        }
      }
    }
  }

  /** Returns the size, codec, encoding and bloom type that HBase finds in a file. */
  private String open(Path path) throws IOException {
    HStoreFile file = new HStoreFile(
        fs, path, admin.getConfiguration(), CacheConfig.DISABLED, BloomType.ROW, true);
    file.initReader();
    try {
      HFile.Reader reader = file.getReader().getHFileReader();
      return reader.length() + " " + reader.getTrailer().getCompressionCodec() + " "
          + reader.getDataBlockEncoding() + " " + file.getReader().getBloomFilterType();
    } finally {
      file.closeStoreFile(false);
    }
  }

  /** Returns the regions that serve rows, in order, without replicas. */
  static List<RegionInfo> serving(Admin admin, TableName table) throws IOException {
    List<RegionInfo> regions = new ArrayList<>(admin.getRegions(table));
    regions.removeIf(region -> region.isSplit() || region.getReplicaId() > 0);
    regions.sort(RegionInfo.COMPARATOR);
    return regions;
  }
}
