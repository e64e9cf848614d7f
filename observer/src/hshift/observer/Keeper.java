package hshift.observer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.regionserver.Region;

/**
 * Keeps the indexes true for the rows of one region. New entries are written before the data and
 * old ones removed after it, so a crash can leave an entry too many but never one too few.
 */
final class Keeper {
  final Settings settings;

  private final Region region;
  private final Link link;
  private final Writer writer;
  private final Locks locks = new Locks();
  private final Backlog backlog;

  Keeper(Region region, Settings settings, Link link) {
    this.region = region;
    this.settings = settings;
    this.link = link;
    writer = new Writer(link);
    backlog = new Backlog(region.getRegionInfo(), this::repair);
  }

  /** Locks the rows and adds their new entries. Finish must follow, unless it throws. */
  Update begin(Map<byte[], List<Cell>> rows) throws IOException {
    Deadline deadline = new Deadline(settings.timeoutMillis);
    Update update = new Update(locks.lock(rows.keySet(), deadline));
    List<Entry> uncertain = new ArrayList<>();
    try {
      for (Map.Entry<byte[], List<Cell>> row : rows.entrySet()) {
        update.plan(region, settings.indexes, row.getKey(), row.getValue());
      }
      uncertain = update.added;
      writer.add(update.added, update.timestamp, deadline);
      return update;
    } catch (Throwable e) {
      update.close();
      backlog.add(uncertain, e);
      throw e;
    }
  }

  /**
   * Removes the old entries and unlocks the rows. It never fails, since the client would repeat
   * its write. A write that failed may yet be replayed from the WAL, so both its entries stay.
   */
  void finish(Update update, boolean written) {
    try {
      if (written) {
        writer.remove(update.removed, update.timestamp, new Deadline(settings.timeoutMillis));
      }
    } catch (Throwable e) {
      backlog.add(update.removed, e);
    } finally {
      update.close();
    }
  }

  /** Makes entries that may be missing, stale or wrong agree with their rows. */
  void repair(List<Entry> suspects) throws IOException {
    List<byte[]> keys = suspects.stream().map(entry -> entry.key).collect(Collectors.toList());
    Deadline deadline = new Deadline(settings.timeoutMillis);
    region.startRegionOperation(Region.Operation.GET); // The rows must not move to another server.
    try (Update update = new Update(locks.lock(keys, deadline))) {
      for (Entry suspect : suspects) {
        update.planRepair(region, suspect);
      }
      writer.add(update.added, update.timestamp, deadline);
      writer.remove(update.removed, update.timestamp, deadline);
    } finally {
      region.closeRegionOperation(Region.Operation.GET);
    }
  }

  void close() {
    backlog.close();
    link.close();
  }
}
