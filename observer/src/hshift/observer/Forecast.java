package hshift.observer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellBuilderFactory;
import org.apache.hadoop.hbase.CellBuilderType;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.filter.FilterBase;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.hbase.regionserver.RegionScanner;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * The values that some columns of a row show now, and will show once some cells are written.
 * Reading the row again after the write would be simpler, but the new entry has to be in the index
 * before it, and a region that has begun to close answers no read.
 */
final class Forecast {
  final Map<Column, byte[]> before = new HashMap<>();
  final Map<Column, byte[]> after = new HashMap<>();

  /** The incoming cells are the row's, in the order in which they will be written. */
  Forecast(Region region, byte[] row, Collection<Column> columns, List<Cell> incoming)
      throws IOException {
    Map<byte[], Family> families = new TreeMap<>(Bytes.BYTES_COMPARATOR);
    for (Column column : columns) {
      families.computeIfAbsent(column.family, name -> new Family())
          .columns.put(column.qualifier, new History(column));
    }
    for (Map.Entry<byte[], Family> family : families.entrySet()) {
      List<Cell> own = new ArrayList<>(incoming);
      own.removeIf(cell -> !CellUtil.matchingFamily(cell, family.getKey()));
      Scan scan = new Scan().withStartRow(row).withStopRow(row, true).addFamily(family.getKey())
          .setRaw(true).readAllVersions().setFilter(family.getValue());
      read(region, scan, family.getValue(), own);
    }
  }

  private void read(Region region, Scan scan, Family family, List<Cell> incoming)
      throws IOException {
    for (Cell cell : incoming) {
      if (cell.getType() != Cell.Type.Put) {
        family.concerned(cell).forEach(history -> history.after.delete(cell));
      }
    }
    try (RegionScanner scanner = region.getScanner(scan)) {
      List<Cell> stored = new ArrayList<>();
      scanner.next(stored);
      for (Cell cell : stored) {
        for (History history : family.concerned(cell)) {
          if (history.before.shows(cell.getTimestamp())) {
            before.putIfAbsent(history.column, CellUtil.cloneValue(cell));
          }
          if (history.after.shows(cell.getTimestamp())) {
            after.putIfAbsent(history.column, CellUtil.cloneValue(cell));
          }
        }
      }
    }
    for (Cell cell : incoming) {
      for (History history : family.concerned(cell)) {
        if (cell.getType() == Cell.Type.Put && history.after.offer(cell.getTimestamp())) {
          after.put(history.column, CellUtil.cloneValue(cell));
        }
      }
    }
  }

  /** One column, without and with the incoming cells. */
  private static final class History {
    final Column column;
    final Newest before = new Newest();
    final Newest after = new Newest();

    History(Column column) {
      this.column = column;
    }
  }

  /**
   * Follows a raw scan of one family, which cannot name columns. It lets only the puts that count
   * through, and seeks past other columns and older versions.
   */
  private static final class Family extends FilterBase {
    final NavigableMap<byte[], History> columns = new TreeMap<>(Bytes.BYTES_COMPARATOR);

    List<History> concerned(Cell cell) {
      if (Newest.isFamilyMarker(cell)) {
        return new ArrayList<>(columns.values());
      }
      List<History> one = new ArrayList<>(1);
      History history = columns.get(CellUtil.cloneQualifier(cell));
      if (history != null) {
        one.add(history);
      }
      return one;
    }

    @Override
    public ReturnCode filterCell(Cell cell) {
      List<History> concerned = concerned(cell);
      // The family's markers lie among the versions of the empty qualifier.
      boolean maySeek = cell.getQualifierLength() > 0;
      if (concerned.isEmpty() && maySeek) {
        return nextQualifier(cell) == null ? ReturnCode.NEXT_ROW : ReturnCode.SEEK_NEXT_USING_HINT;
      }
      long timestamp = cell.getTimestamp();
      boolean counts = false;
      boolean settled = maySeek;
      for (History history : concerned) {
        if (cell.getType() == Cell.Type.Put) {
          counts = history.before.offer(timestamp) | history.after.offer(timestamp);
        } else {
          history.before.delete(cell);
          history.after.delete(cell);
        }
        settled &= history.before.isSettledAt(timestamp) && history.after.isSettledAt(timestamp);
      }
      if (counts) {
        return settled ? ReturnCode.INCLUDE_AND_NEXT_COL : ReturnCode.INCLUDE;
      }
      return settled ? ReturnCode.NEXT_COL : ReturnCode.SKIP;
    }

    private byte[] nextQualifier(Cell cell) {
      return columns.higherKey(CellUtil.cloneQualifier(cell));
    }

    /** Returns the first key that the next wanted column can have. */
    @Override
    public Cell getNextCellHint(Cell cell) {
      return CellBuilderFactory.create(CellBuilderType.DEEP_COPY).setRow(CellUtil.cloneRow(cell))
          .setFamily(CellUtil.cloneFamily(cell)).setQualifier(nextQualifier(cell))
          .setTimestamp(HConstants.LATEST_TIMESTAMP).setType(Cell.Type.DeleteColumn).build();
    }
  }
}
