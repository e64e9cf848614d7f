package judge;

import java.math.BigDecimal;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.mapreduce.ImportTsv;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.util.ToolRunner;

/** Shows what HBase makes of text. */
final class Texts {
  private Texts() {}

  /** Takes an argument on each line, and prints the exit code. */
  static void importTsv(Configuration conf, Request request) throws Exception {
    String[] args = request.body().stream().map(line -> line[0]).toArray(String[]::new);
    request.print(String.valueOf(ToolRunner.run(new Configuration(conf), new ImportTsv(), args)));
  }

  /** Takes a type and a value on each line, and prints the value's bytes. */
  static void toBytes(Request request) {
    for (String[] line : request.body()) {
      String text = line[1];
      request.print(Bytes.toStringBinary(switch (line[0]) {
        case "long" -> Bytes.toBytes(Long.parseLong(text));
        case "int" -> Bytes.toBytes(Integer.parseInt(text));
        case "short" -> Bytes.toBytes(Short.parseShort(text));
        case "byte" -> new byte[] {Byte.parseByte(text)};
        case "double" -> Bytes.toBytes(Double.parseDouble(text));
        case "float" -> Bytes.toBytes(Float.parseFloat(text));
        case "decimal" -> Bytes.toBytes(new BigDecimal(text));
        case "boolean" -> Bytes.toBytes(Boolean.parseBoolean(text));
        default -> Bytes.toBytes(text);
      }));
    }
  }
}
