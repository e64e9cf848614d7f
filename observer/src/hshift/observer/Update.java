package hshift.observer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.regionserver.Region;

/** The entries that come and go with some data rows, whose locks it holds until it is closed. */
final class Update implements AutoCloseable {
  final List<Entry> added = new ArrayList<>();
  final List<Entry> removed = new ArrayList<>();
  final long timestamp = Clock.now();

  private final Runnable unlock;

  Update(Runnable unlock) {
    this.unlock = unlock;
  }

  /** Works out what writing cells to a row does to the indexes. */
  void plan(Region region, List<Index> indexes, byte[] key, List<Cell> cells) throws IOException {
    List<Index> concerned = new ArrayList<>(indexes);
    concerned.removeIf(index -> cells.stream().noneMatch(index::dependsOn));
    List<Column> columns = new ArrayList<>();
    concerned.forEach(index -> columns.addAll(index.columns));
    Forecast forecast = new Forecast(region, key, columns, cells);
    for (Index index : concerned) {
      Entry before = index.entry(key, forecast.before);
      Entry after = index.requiredEntry(key, forecast.after);
      boolean stays = before != null && after != null && Arrays.equals(before.row, after.row);
      if (after != null && !(stays && Arrays.deepEquals(before.covered, after.covered))) {
        added.add(after);
      }
      if (before != null && !stays) {
        removed.add(before);
      }
    }
  }

  /** Gives a suspect's data row the entry that it should have, and drops the suspect otherwise. */
  void planRepair(Region region, Entry suspect) throws IOException {
    Index index = suspect.index;
    Map<Column, byte[]> values =
        new Forecast(region, suspect.key, index.columns, new ArrayList<>()).before;
    Entry right = index.requiredEntry(suspect.key, values);
    if (right != null) {
      added.add(right);
    }
    if ((right == null || !Arrays.equals(right.row, suspect.row))
        && !index.belongsToAnother(suspect.row, suspect.key)) {
      removed.add(suspect);
    }
  }

  @Override
  public void close() {
    if (!added.isEmpty() || !removed.isEmpty()) {
      Clock.pass(timestamp);
    }
    unlock.run();
  }
}
