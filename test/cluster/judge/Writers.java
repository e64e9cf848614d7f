package judge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/** Seeded threads that write a table, as Writers in application.go describes, until stopped. */
final class Writers {
  private static final byte[] CF = Bytes.toBytes("cf");
  private static final byte[] AGE = Bytes.toBytes("age");
  private static final byte[] NAME = Bytes.toBytes("name");
  private static final byte[] OTHER = Bytes.toBytes("other");

  private final List<Thread> threads = new ArrayList<>();
  private final AtomicLong writes = new AtomicLong();
  private final int rows;
  private final int values;
  private final int pauseMillis;
  private volatile boolean stopping;
  private volatile Exception failure;

  Writers(Connection connection, Request request) {
    rows = Integer.parseInt(request.option("rows"));
    values = Integer.parseInt(request.option("values"));
    pauseMillis = Integer.parseInt(request.option("pause"));
    Random seeds = new Random(Long.parseLong(request.option("seed")));
    for (int i = Integer.parseInt(request.option("threads")); i > 0; i--) {
      Random random = new Random(seeds.nextLong());
      threads.add(new Thread(() -> run(connection, request.table(), random)));
    }
    threads.forEach(Thread::start);
  }

  private void run(Connection connection, TableName name, Random random) {
    try (Table table = connection.getTable(name)) {
      while (!stopping && failure == null) {
        write(table, random);
        writes.incrementAndGet();
        Thread.sleep(pauseMillis);
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      failure = e;
    }
  }

  private void write(Table table, Random random) throws IOException, InterruptedException {
    byte[] row = row(random);
    switch (random.nextInt(12)) {
      case 0 -> {
        List<Mutation> batch = new ArrayList<>();
        for (int i = random.nextInt(8); i >= 0; i--) {
          batch.add(mutation(random.nextBoolean() ? row : row(random), random));
        }
        table.batch(batch, new Object[batch.size()]);
      }
      case 1 -> table.mutateRow(RowMutations.of(
          List.of(mutation(row, random), mutation(row, random))));
      case 2 -> table.checkAndMutate(CheckAndMutate.newBuilder(row).ifEquals(CF, AGE, age(random))
          .build(RowMutations.of(List.of(mutation(row, random)))));
      case 3 -> table.increment(new Increment(row).addColumn(CF, AGE, random.nextInt(3) - 1));
      case 4 -> table.append(new Append(row).addColumn(CF, NAME, Bytes.toBytes("+")));
      default -> Application.send(table, mutation(row, random));
    }
  }

  private Mutation mutation(byte[] row, Random random) {
    byte[] name = Bytes.toBytes("n" + random.nextInt(3));
    long recently = System.currentTimeMillis() - random.nextInt(500);
    return switch (random.nextInt(14)) {
      case 0 -> new Delete(row);
      case 1 -> new Delete(row).addFamily(CF, recently);
      case 2 -> new Delete(row).addColumns(CF, random.nextBoolean() ? AGE : NAME);
      case 3, 4 -> new Delete(row).addColumn(CF, AGE); // the newest version
      case 5 -> new Put(row).addColumn(CF, OTHER, name);
      case 6 -> new Put(row).addColumn(CF, NAME, name);
      case 7, 8 -> new Put(row).addColumn(CF, AGE, recently, age(random));
      case 9, 10 -> new Put(row).addColumn(CF, AGE, age(random)).addColumn(CF, NAME, name);
      default -> new Put(row).addColumn(CF, AGE, age(random));
    };
  }

  private byte[] row(Random random) {
    return Bytes.toBytes("r" + random.nextInt(rows));
  }

  private byte[] age(Random random) {
    return Bytes.toBytes((long) random.nextInt(values));
  }

  void await(int more) throws InterruptedException {
    for (long goal = writes.get() + more; writes.get() < goal && failure == null; ) {
      Thread.sleep(10);
    }
    check();
  }

  /** Returns the number of writes. */
  long stop() throws InterruptedException {
    stopping = true;
    for (Thread thread : threads) {
      thread.join();
    }
    check();
    return writes.get();
  }

  private void check() {
    if (failure != null) {
      throw new IllegalStateException("a writer failed", failure);
    }
  }
}
