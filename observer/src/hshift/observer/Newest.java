package hshift.observer;

import java.util.HashSet;
import java.util.Set;
import org.apache.hadoop.hbase.Cell;

/** Finds the timestamp of the version that HBase shows of one column. Markers come first. */
final class Newest {
  private final Set<Long> deletedVersions = new HashSet<>();
  private long deletedUpTo = -1;
  private long shown = -1;

  static boolean isFamilyMarker(Cell cell) {
    Cell.Type type = cell.getType();
    return type == Cell.Type.DeleteFamily || type == Cell.Type.DeleteFamilyVersion;
  }

  void delete(Cell marker) {
    Cell.Type type = marker.getType();
    if (type == Cell.Type.DeleteFamily || type == Cell.Type.DeleteColumn) {
      deletedUpTo = Math.max(deletedUpTo, marker.getTimestamp());
    } else {
      deletedVersions.add(marker.getTimestamp());
    }
  }

  /** Reports whether a put is now the one shown. Of equal timestamps the later offer wins. */
  boolean offer(long timestamp) {
    if (timestamp < shown || timestamp <= deletedUpTo || deletedVersions.contains(timestamp)) {
      return false;
    }
    shown = timestamp;
    return true;
  }

  boolean shows(long timestamp) {
    return shown == timestamp;
  }

  /** Reports whether nothing older than a timestamp can matter. */
  boolean isSettledAt(long timestamp) {
    return timestamp <= shown || timestamp <= deletedUpTo;
  }
}
