package judge;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.TableName;

/**
 * A line that holds a command and its arguments, then lines of data, then an empty line. Tabs
 * separate fields, and bytes are escaped as by Bytes.toStringBinary.
 */
final class Request {
  private final String[] header;
  private final List<String[]> body = new ArrayList<>();
  private final StringBuilder answer = new StringBuilder();

  private Request(String header) {
    this.header = header.split("\t", -1);
  }

  /** Returns the next request, or null at the end of the input. */
  static Request read(BufferedReader in) throws IOException {
    String header = in.readLine();
    if (header == null) {
      return null;
    }
    Request request = new Request(header);
    for (String line = in.readLine(); line != null && !line.isEmpty(); line = in.readLine()) {
      request.body.add(line.split("\t", -1));
    }
    return request;
  }

  String command() {
    return header[0];
  }

  /** Returns an argument; the first is number 0. */
  String arg(int i) {
    return header[i + 1];
  }

  /** Returns the table that the first argument names. */
  TableName table() {
    return TableName.valueOf(arg(0));
  }

  /** Returns the value of the argument NAME=VALUE, or null if there is none. */
  String option(String name) {
    for (String arg : header) {
      if (arg.startsWith(name + "=")) {
        return arg.substring(name.length() + 1);
      }
    }
    return null;
  }

  boolean flag(String name) {
    return Boolean.parseBoolean(option(name));
  }

  List<String[]> body() {
    return body;
  }

  /** Adds a line to the answer. */
  void print(String... fields) {
    answer.append(String.join("\t", fields)).append('\n');
  }

  String answer() {
    return answer.toString();
  }
}
