package hshift.observer;

import java.util.Arrays;
import org.apache.hadoop.hbase.util.Bytes;

/** A column of the data table. */
final class Column {
  /** The bytes of FAMILY:QUALIFIER. */
  final byte[] name;
  final byte[] family;
  final byte[] qualifier;

  /** Reads FAMILY:QUALIFIER, with the HBase shell's escapes. */
  Column(String text) {
    name = Bytes.toBytesBinary(text);
    int colon = Bytes.indexOf(name, (byte) ':');
    if (colon < 1) {
      throw new IllegalArgumentException("\"" + text + "\" is not FAMILY:QUALIFIER");
    }
    family = Arrays.copyOf(name, colon);
    qualifier = Arrays.copyOfRange(name, colon + 1, name.length);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Column && Arrays.equals(name, ((Column) other).name);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(name);
  }

  @Override
  public String toString() {
    return Bytes.toStringBinary(name);
  }
}
