package judge;

import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.hadoop.io.compress.CompressionInputStream;
import org.apache.hadoop.io.compress.CompressionOutputStream;
import org.apache.hadoop.io.compress.Compressor;
import org.apache.hadoop.io.compress.Decompressor;
import org.apache.hadoop.io.compress.DefaultCodec;

/**
 * Writes and reads bare ZSTD frames, as Hadoop's ZStandardCodec does. That codec needs libhadoop,
 * which is in no jar; this one streams through the same libzstd, from zstd-jni.
 */
public final class ZstdFrameCodec extends DefaultCodec {
  @Override
  public CompressionOutputStream createOutputStream(OutputStream sink, Compressor unused) {
    return new CompressionOutputStream(sink) {
      private OutputStream frame;

      @Override
      public void resetState() throws IOException {
        frame = new ZstdOutputStream(out); // HBase asks for this before each block.
      }

      @Override
      public void write(int b) throws IOException {
        frame.write(b);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        frame.write(bytes, offset, length);
      }

      @Override
      public void finish() throws IOException {
        frame.close(); // The sink is an array in memory, which closing leaves usable.
      }
    };
  }

  @Override
  public CompressionInputStream createInputStream(InputStream source, Decompressor unused)
      throws IOException {
    return new CompressionInputStream(new ZstdInputStream(source)) {
      @Override
      public void resetState() {}

      @Override
      public int read() throws IOException {
        return in.read();
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        return in.read(bytes, offset, length);
      }
    };
  }
}
