package judge;

import java.io.IOException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.security.access.UserPermission;
import org.apache.hadoop.hbase.security.visibility.CellVisibility;
import org.apache.hadoop.hbase.security.visibility.VisibilityClient;
import org.apache.hadoop.hbase.util.Bytes;

/** Works the grants, cell ACLs and visibility labels of a secured cluster. */
final class Security {
  private final Connection connection;

  Security(Connection connection) {
    this.connection = connection;
  }

  void createNamespace(Request request) throws IOException {
    try (Admin admin = connection.getAdmin()) {
      admin.createNamespace(NamespaceDescriptor.create(request.arg(0)).build());
    }
  }

  void modes(Request request) throws IOException {
    Path dir = new Path(request.arg(0));
    printModes(dir.getFileSystem(connection.getConfiguration()), dir, request);
  }

  private static void printModes(FileSystem fs, Path dir, Request request) throws IOException {
    for (FileStatus entry : fs.listStatus(dir)) {
      request.print(String.valueOf(entry.getPermission().toShort()), entry.getPath().toString());
      if (entry.isDirectory() && (entry.getPermission().toShort() & 0077) != 0) {
        printModes(fs, entry.getPath(), request);
      }
    }
  }

  void grant(Request request) throws IOException {
    String scope = request.arg(0);
    Permission.Builder permission = scope.startsWith("@")
        ? Permission.newBuilder(scope.substring(1))
        : Permission.newBuilder(request.table());
    permission.withActionCodes(Bytes.toBytes(request.arg(2)));
    try (Admin admin = connection.getAdmin()) {
      admin.grant(new UserPermission(request.arg(1), permission.build()), false);
    }
  }

  void authorize(Request request) throws IOException {
    String[] labels = {request.arg(1)};
    try {
      VisibilityClient.addLabels(connection, labels);
      VisibilityClient.setAuths(connection, labels, request.arg(0));
    } catch (Throwable e) {
      throw new IOException(e);
    }
  }

  void putGuarded(Request request) throws IOException {
    Cell cell = Cells.parse(request.body().get(0));
    Put put = new Put(CellUtil.cloneRow(cell)).add(cell);
    if (request.option("label") != null) {
      put.setCellVisibility(new CellVisibility(request.option("label")));
    } else {
      put.setACL(request.option("reader"), new Permission(Permission.Action.READ));
    }
    try (Table table = connection.getTable(request.table())) {
      table.put(put);
    }
  }
}
