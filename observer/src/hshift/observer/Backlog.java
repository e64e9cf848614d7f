package hshift.observer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A region's entries that a failed write to an index left in doubt, until they are repaired. */
final class Backlog {
  private static final Logger LOG = LoggerFactory.getLogger(Backlog.class);
  private static final int MAX_BYTES = 8 << 20;
  private static final int BATCH = 128;
  private static final int MAX_PAUSE_SECONDS = 30;
  private static final ScheduledThreadPoolExecutor THREAD = newThread();

  /** What puts suspects right. */
  interface Repair {
    void run(List<Entry> suspects) throws IOException;
  }

  private final RegionInfo region;
  private final Repair repair;
  private final List<Entry> suspects = new ArrayList<>();
  private int bytes;
  private boolean closed;

  Backlog(RegionInfo region, Repair repair) {
    this.region = region;
    this.repair = repair;
  }

  private static ScheduledThreadPoolExecutor newThread() {
    ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(1, task -> {
      Thread thread = new Thread(task, "hshift-index-backlog");
      thread.setDaemon(true);
      return thread;
    });
    executor.setKeepAliveTime(1, TimeUnit.MINUTES);
    executor.allowCoreThreadTimeOut(true);
    return executor;
  }

  synchronized void add(List<Entry> entries, Throwable cause) {
    if (entries.isEmpty()) {
      return;
    }
    LOG.warn("{} index entries of region {} are in doubt: {}", entries.size(),
        region.getRegionNameAsString(), cause.toString());
    if (bytes >= MAX_BYTES) {
      giveUp(entries.size());
      return;
    }
    if (suspects.isEmpty()) {
      schedule(1);
    }
    for (Entry entry : entries) {
      suspects.add(new Entry(entry.index, entry.row, entry.key));
      bytes += size(entry);
    }
  }

  private static int size(Entry entry) {
    return 64 + entry.row.length + entry.key.length;
  }

  private void schedule(int seconds) {
    THREAD.schedule(() -> work(seconds), seconds, TimeUnit.SECONDS);
  }

  private void work(int pausedSeconds) {
    List<Entry> batch = next();
    try {
      if (!batch.isEmpty()) {
        repair.run(batch);
        done(batch);
      }
    } catch (Throwable e) {
      LOG.warn("Cannot repair index entries of region {} yet: {}", region.getRegionNameAsString(),
          e.toString());
      schedule(Math.min(pausedSeconds + 1, MAX_PAUSE_SECONDS));
    }
  }

  private synchronized List<Entry> next() {
    return closed ? new ArrayList<>()
        : new ArrayList<>(suspects.subList(0, Math.min(BATCH, suspects.size())));
  }

  private synchronized void done(List<Entry> batch) {
    suspects.subList(0, batch.size()).clear();
    bytes -= batch.stream().mapToInt(Backlog::size).sum();
    if (!suspects.isEmpty()) {
      schedule(0);
    }
  }

  synchronized void close() {
    closed = true;
    if (!suspects.isEmpty()) {
      giveUp(suspects.size());
    }
  }

  private void giveUp(int entries) {
    LOG.error("{} index entries of table {} may stay stale; `hshift index attach` repairs them",
        entries, region.getTable());
  }
}
