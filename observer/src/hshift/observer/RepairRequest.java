package hshift.observer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * How `hshift index attach` hands over differences: a Get with this attribute. It holds the index
 * table's name and then pairs of a data key and an index row, each after its length in two bytes.
 */
final class RepairRequest {
  static final String ATTRIBUTE = "hshift.observer.repair.1";

  private RepairRequest() {}

  /** Returns the pairs up to the first whose data row is in another region. */
  static List<Entry> parse(byte[] request, List<Index> indexes, RegionInfo region)
      throws IOException {
    ByteBuffer in = ByteBuffer.wrap(request);
    String name = Bytes.toString(field(in));
    Index index = indexes.stream().filter(i -> i.table.getNameAsString().equals(name)).findAny()
        .orElseThrow(() -> new DoNotRetryIOException(
            "index " + name + " is not attached to " + region.getTable()));
    List<Entry> suspects = new ArrayList<>();
    while (in.hasRemaining()) {
      byte[] key = field(in);
      byte[] row = field(in);
      if (!region.containsRow(key)) {
        break;
      }
      suspects.add(new Entry(index, row, key));
    }
    return suspects;
  }

  private static byte[] field(ByteBuffer in) throws IOException {
    int length = in.remaining() < Short.BYTES ? 0 : in.getShort();
    if (length < 1 || length > in.remaining()) {
      throw new DoNotRetryIOException("the attribute " + ATTRIBUTE + " is malformed");
    }
    byte[] field = new byte[length];
    in.get(field);
    return field;
  }
}
