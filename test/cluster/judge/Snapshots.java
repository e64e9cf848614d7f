package judge;

import java.io.IOException;
import java.util.Map;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.SnapshotDescription;
import org.apache.hadoop.hbase.client.SnapshotType;

/** Takes, lists and clones snapshots. */
final class Snapshots {
  private final Admin admin;

  Snapshots(Admin admin) {
    this.admin = admin;
  }

  /** Takes the table, the snapshot's name and the number of its manifest's version. */
  void take(Request request) throws IOException {
    admin.snapshot(new SnapshotDescription(request.arg(1), request.table(), SnapshotType.FLUSH,
        null, -1, Integer.parseInt(request.arg(2)), Map.of()));
  }

  void list(Request request) throws IOException {
    admin.listSnapshots().forEach(snapshot -> request.print(snapshot.getName()));
  }

  /** Takes the new table and the snapshot's name. */
  void cloneTo(Request request) throws IOException {
    admin.cloneSnapshot(request.arg(1), request.table());
  }
}
