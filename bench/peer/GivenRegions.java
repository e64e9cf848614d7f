package peer;

import java.util.List;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.util.Bytes;

/** The regions of a table that is on no cluster. The splits are escaped as in the shell. */
record GivenRegions(TableName name, List<String> splits) implements RegionLocator {
  @Override
  public byte[][] getStartKeys() {
    byte[][] keys = new byte[splits.size() + 1][0];
    for (int i = 0; i < splits.size(); i++) {
      keys[i + 1] = Bytes.toBytesBinary(splits.get(i));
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
