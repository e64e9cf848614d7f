package judge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/** Writes as applications do: in all the ways of HBase's client, and from many threads. */
final class Application {
  private final Connection connection;
  private final List<Writers> running = new ArrayList<>();

  Application(Connection connection) {
    this.connection = connection;
  }

  /** Makes a mutation of each line, and sends them as Write in application.go describes. */
  void write(Request request) throws IOException, InterruptedException {
    List<Mutation> mutations = new ArrayList<>();
    for (String[] line : request.body()) {
      Mutation mutation = mutation(line);
      mutation.setDurability(Durability.valueOf(request.option("durability")));
      mutation.setPriority(Integer.parseInt(request.option("priority")));
      mutations.add(mutation);
    }
    try (Table table = connection.getTableBuilder(request.table(), null)
        .setOperationTimeout(Integer.parseInt(request.option("timeout"))).build()) {
      String[] check = request.option("if").split("[:=]", 3);
      if (check.length == 3) {
        table.checkAndMutate(CheckAndMutate.newBuilder(mutations.get(0).getRow())
            .ifEquals(Bytes.toBytes(check[0]), Bytes.toBytes(check[1]), Bytes.toBytes(check[2]))
            .build(RowMutations.of(mutations)));
      } else if (request.flag("atomic")) {
        table.mutateRow(RowMutations.of(mutations));
      } else if (mutations.size() == 1) {
        send(table, mutations.get(0));
      } else {
        table.batch(mutations, new Object[mutations.size()]);
      }
    }
  }

  static void send(Table table, Mutation mutation) throws IOException {
    if (mutation instanceof Put put) {
      table.put(put);
    } else if (mutation instanceof Delete delete) {
      table.delete(delete);
    } else if (mutation instanceof Increment increment) {
      table.increment(increment);
    } else {
      table.append((Append) mutation);
    }
  }

  private static Mutation mutation(String[] line) throws IOException {
    String type = line[3];
    line[3] = type.startsWith("Delete") ? type : "Put";
    Cell cell = Cells.parse(line);
    byte[] row = CellUtil.cloneRow(cell);
    long ttl = Long.parseLong(line[5]);
    return switch (type) {
      case "Put" -> ttl == 0 ? new Put(row).add(cell) : new Put(row).add(cell).setTTL(ttl);
      case "Increment" -> new Increment(row).add(cell);
      case "Append" -> new Append(row).add(cell);
      default -> new Delete(row).add(cell);
    };
  }

  /** Prints the number by which the other commands know the writers. */
  void startWriters(Request request) {
    running.add(new Writers(connection, request));
    request.print(String.valueOf(running.size() - 1));
  }

  /** Returns once the writers have made as many more writes as the second argument says. */
  void awaitWriters(Request request) throws InterruptedException {
    Objects.requireNonNull(running.get(Integer.parseInt(request.arg(0))), "they have stopped")
        .await(Integer.parseInt(request.arg(1)));
  }

  void stopWriters(Request request) throws InterruptedException {
    Writers writers = running.set(Integer.parseInt(request.arg(0)), null);
    if (writers != null) {
      request.print(String.valueOf(writers.stop()));
    }
  }
}
