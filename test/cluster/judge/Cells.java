package judge;

import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.ArrayBackedTag;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.PrivateCellUtil;
import org.apache.hadoop.hbase.Tag;
import org.apache.hadoop.hbase.TagType;
import org.apache.hadoop.hbase.util.Bytes;

/** Cells as fields of text: row, family:qualifier, timestamp, type and value. */
final class Cells {
  private Cells() {}

  /** Takes a sixth field too: the cell's TTL in milliseconds, or 0 for none. */
  static Cell parse(String[] fields) {
    String[] column = fields[1].split(":", 2);
    long ttl = Long.parseLong(fields[5]);
    List<Tag> tags = ttl == 0
        ? List.of() : List.of(new ArrayBackedTag(TagType.TTL_TAG_TYPE, Bytes.toBytes(ttl)));
    return new KeyValue(Bytes.toBytesBinary(fields[0]), Bytes.toBytesBinary(column[0]),
        Bytes.toBytesBinary(column[1]), Long.parseLong(fields[2]), KeyValue.Type.valueOf(fields[3]),
        Bytes.toBytesBinary(fields[4]), tags);
  }

  /** With tags, each of them is one more field, TYPE=VALUE. */
  static String[] format(Cell cell, boolean withTags) {
    List<String> fields = new ArrayList<>(List.of(
        Bytes.toStringBinary(CellUtil.cloneRow(cell)),
        Bytes.toStringBinary(CellUtil.cloneFamily(cell)) + ":"
            + Bytes.toStringBinary(CellUtil.cloneQualifier(cell)),
        String.valueOf(cell.getTimestamp()),
        cell.getType().name(),
        Bytes.toStringBinary(CellUtil.cloneValue(cell))));
    if (withTags) {
      for (Tag tag : PrivateCellUtil.getTags(cell)) {
        fields.add(tag.getType() + "=" + Bytes.toStringBinary(Tag.cloneValue(tag)));
      }
    }
    return fields.toArray(new String[0]);
  }
}
