package peer;

import java.util.Arrays;
import org.apache.hadoop.hbase.util.Bytes;

/** The benchmark's key expressions, in Java. Each may change its argument. */
enum KeyChange {
  BITREVERSE {
    @Override
    byte[] apply(byte[] key) {
      Bytes.putInt(key, 0, Integer.reverse(Bytes.toInt(key)));
      return key;
    }
  },
  SALT {
    @Override
    byte[] apply(byte[] key) {
      return Bytes.add(new byte[] {(byte) Math.abs(Arrays.hashCode(key) % BUCKETS)}, key);
    }
  },
  REVERSE_TAIL {
    @Override
    byte[] apply(byte[] key) {
      for (int i = COMMON_PREFIX, j = key.length - 1; i < j; i++, j--) {
        byte b = key[i];
        key[i] = key[j];
        key[j] = b;
      }
      return key;
    }
  };

  private static final int BUCKETS = 16;
  private static final int COMMON_PREFIX = 64;

  abstract byte[] apply(byte[] key);
}
