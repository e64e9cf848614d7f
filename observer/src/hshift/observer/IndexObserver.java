package hshift.observer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellBuilderFactory;
import org.apache.hadoop.hbase.CellBuilderType;
import org.apache.hadoop.hbase.CoprocessorEnvironment;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.Pair;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps hshift's secondary indexes true while a table is written. Since HBase 2.4 every kind of
 * write reaches a region as a batch, with its timestamps filled in.
 *
 * <p>A server aborts if a coprocessor fails to start, or throws anything but an IOException. So
 * this one always starts, and its hooks convert what they catch.
 */
public final class IndexObserver implements RegionCoprocessor, RegionObserver {
  private static final Logger LOG = LoggerFactory.getLogger(IndexObserver.class);

  private final ThreadLocal<Write> writes = new ThreadLocal<>();
  private Region region;
  private Keeper keeper;
  private Throwable startFailure;

  /** What a handler carries from hook to hook during one batch. */
  private static final class Write {
    /** The outcomes of increments and appends, which their mutations do not hold. */
    final Map<Mutation, List<Cell>> computed = new IdentityHashMap<>();
    Update update;
    boolean written;
  }

  /** The body of a hook. */
  private interface Hook {
    void run() throws IOException;
  }

  @Override
  public Optional<RegionObserver> getRegionObserver() {
    return Optional.of(this);
  }

  @Override
  @SuppressWarnings("rawtypes") // as HBase declares it
  public void start(CoprocessorEnvironment environment) {
    try {
      RegionCoprocessorEnvironment env = (RegionCoprocessorEnvironment) environment;
      region = env.getRegion();
      Settings settings = new Settings(region.getTableDescriptor());
      Configuration conf = env.getConnection().getConfiguration();
      if (conf.getInt(HConstants.REGION_SERVER_HIGH_PRIORITY_HANDLER_COUNT, 1) < 1) {
        throw new IllegalArgumentException("the server has no priority handlers");
      }
      keeper = new Keeper(region, settings, new Link(conf));
    } catch (Throwable e) {
      LOG.error("hshift's index observer cannot start, and will refuse writes", e);
      startFailure = e;
    }
  }

  @Override
  @SuppressWarnings("rawtypes")
  public void stop(CoprocessorEnvironment environment) throws IOException {
    if (keeper != null) {
      guard(keeper::close);
    }
  }

  @Override
  public List<Pair<Cell, Cell>> postIncrementBeforeWAL(
      ObserverContext<RegionCoprocessorEnvironment> c, Mutation mutation,
      List<Pair<Cell, Cell>> oldAndNew) throws IOException {
    guard(() -> {
      List<Cell> cells = write().computed.computeIfAbsent(mutation, m -> new ArrayList<>());
      oldAndNew.forEach(pair -> cells.add(pair.getSecond()));
    });
    return oldAndNew;
  }

  @Override
  public List<Pair<Cell, Cell>> postAppendBeforeWAL(ObserverContext<RegionCoprocessorEnvironment> c,
      Mutation mutation, List<Pair<Cell, Cell>> oldAndNew) throws IOException {
    return postIncrementBeforeWAL(c, mutation, oldAndNew);
  }

  @Override
  public void preBatchMutate(ObserverContext<RegionCoprocessorEnvironment> c,
      MiniBatchOperationInProgress<Mutation> operations) throws IOException {
    guard(() -> {
      Write write = write();
      Batch batch = new Batch(region.getTableDescriptor(), keeper.settings.indexes);
      for (int i = 0; i < operations.size(); i++) {
        if (operations.getOperationStatus(i).getOperationStatusCode()
            == HConstants.OperationStatusCode.NOT_RUN) {
          collect(batch, operations, i, write.computed.get(operations.getOperation(i)));
        }
      }
      if (!batch.rows.isEmpty()) {
        write.update = keeper.begin(batch.rows);
      }
    });
  }

  private static void collect(Batch batch, MiniBatchOperationInProgress<Mutation> operations, int i,
      List<Cell> computed) throws IOException {
    Mutation mutation = operations.getOperation(i);
    batch.add(mutation, computed != null ? computed : cellsOf(mutation));
    Mutation[] fromCoprocessors = operations.getOperationsFromCoprocessors(i);
    for (int j = 0; fromCoprocessors != null && j < fromCoprocessors.length; j++) {
      batch.add(mutation, cellsOf(fromCoprocessors[j]));
    }
  }

  private static List<Cell> cellsOf(Mutation mutation) {
    List<Cell> cells = new ArrayList<>();
    mutation.getFamilyCellMap().values().forEach(cells::addAll);
    return cells;
  }

  @Override
  public void postBatchMutate(ObserverContext<RegionCoprocessorEnvironment> c,
      MiniBatchOperationInProgress<Mutation> operations) {
    Write write = writes.get();
    if (write != null) {
      write.written = true;
    }
  }

  @Override
  public void postBatchMutateIndispensably(ObserverContext<RegionCoprocessorEnvironment> c,
      MiniBatchOperationInProgress<Mutation> operations, boolean success) throws IOException {
    finish();
  }

  /** HBase skips the indispensable hook if another coprocessor has thrown before it. */
  @Override
  public void postCloseRegionOperation(ObserverContext<RegionCoprocessorEnvironment> c,
      Region.Operation operation) throws IOException {
    if (operation == Region.Operation.BATCH_MUTATE) {
      finish();
    }
  }

  private Write write() throws IOException {
    if (writes.get() != null && writes.get().update != null) {
      finish(); // Another coprocessor writes to this region from its postPut.
    }
    if (writes.get() == null) {
      writes.set(new Write());
    }
    return writes.get();
  }

  private void finish() throws IOException {
    Write write = writes.get();
    writes.remove();
    if (write != null && write.update != null) {
      guard(() -> keeper.finish(write.update, write.written));
    }
  }

  @Override
  public void preBulkLoadHFile(ObserverContext<RegionCoprocessorEnvironment> c,
      List<Pair<byte[], String>> familiesAndPaths) throws IOException {
    guard(() -> {
      for (Index index : keeper.settings.indexes) {
        for (Column column : index.columns) {
          if (familiesAndPaths.stream().anyMatch(f ->
              Bytes.equals(f.getFirst(), column.family) && !f.getSecond().contains(index.pass))) {
            throw index.refusal("a bulk load into the family of " + column + " passes it by");
          }
        }
      }
    });
  }

  /** Answers a RepairRequest with one cell: the number of pairs that it has dealt with. */
  @Override
  public void preGetOp(ObserverContext<RegionCoprocessorEnvironment> c, Get get, List<Cell> result)
      throws IOException {
    byte[] request = get.getAttribute(RepairRequest.ATTRIBUTE);
    if (request == null) {
      return;
    }
    guard(() -> {
      RegionInfo info = region.getRegionInfo();
      if (info.getReplicaId() != RegionInfo.DEFAULT_REPLICA_ID) {
        throw new DoNotRetryIOException("only a primary region can repair an index");
      }
      List<Entry> suspects = RepairRequest.parse(request, keeper.settings.indexes, info);
      keeper.repair(suspects);
      result.add(CellBuilderFactory.create(CellBuilderType.DEEP_COPY).setRow(get.getRow())
          .setFamily(Index.FAMILY).setQualifier(Bytes.toBytes(RepairRequest.ATTRIBUTE))
          .setType(Cell.Type.Put).setValue(Bytes.toBytes(suspects.size())).build());
      c.bypass();
    });
  }

  private void guard(Hook hook) throws IOException {
    if (startFailure != null) {
      throw new DoNotRetryIOException("hshift's index observer could not start (" + startFailure
          + "). Correct the table's hshift.observer attributes, or run `hshift index detach`");
    }
    try {
      hook.run();
    } catch (RuntimeException | Error e) {
      LOG.error("hshift's index observer failed", e);
      throw new DoNotRetryIOException("hshift's index observer failed: " + e, e);
    }
  }
}
