package peer;

import java.util.List;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.util.Bytes;

/** The regions of a table that is split evenly over its keys' first four bytes, on no cluster. */
record EvenRegions(TableName name, int count) implements RegionLocator {
  @Override
  public byte[][] getStartKeys() {
    byte[][] keys = new byte[count][0];
    for (int i = 1; i < count; i++) {
      keys[i] = Bytes.toBytes((int) (((long) i << Integer.SIZE) / count));
    }
    return keys;
  }

  @Override
  public TableName getName() {
    return name;
  }

  @Override
  public HRegionLocation getRegionLocation(byte[] row, int replica, boolean reload) {
    throw new UnsupportedOperationException();
  }

  @Override
  public List<HRegionLocation> getRegionLocations(byte[] row, boolean reload) {
    throw new UnsupportedOperationException();
  }

  @Override
  public List<HRegionLocation> getAllRegionLocations() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void clearRegionLocationCache() {}

  @Override
  public void close() {}
}
