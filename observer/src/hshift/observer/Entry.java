package hshift.observer;

/** What one data row has, or once had, in one index. */
final class Entry {
  final Index index;
  /** The key of the index row. */
  final byte[] row;
  /** The key of the data row. */
  final byte[] key;
  /** The values of the index's covered columns, with null for those that the row lacks. */
  final byte[][] covered;

  Entry(Index index, byte[] row, byte[] key, byte[]... covered) {
    this.index = index;
    this.row = row;
    this.key = key;
    this.covered = covered;
  }
}
