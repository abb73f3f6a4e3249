import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.avro.io.BinaryData;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/**
 * The Item and Count of races/declarations.ts, in Confluent's framing. It makes no strings, and changes a
 * field by copying the bytes around it.
 */
final class ItemCodec {
  private static final int FRAME = 5, LONGEST_NUMBER = 10;

  private final byte[] number = new byte[LONGEST_NUMBER];
  private BinaryDecoder in;
  private byte[] item;
  private int versionAt, versionEnd, refAt, amountAt;
  long version, amount;

  ItemCodec read(byte[] bytes) {
    try {
      open(item = bytes);
      in.skipString();
      in.skipString();
      versionAt = position();
      version = in.readLong();
      versionEnd = position();
      int length = in.readInt();
      refAt = position();
      amountAt = refAt + length;
      in.skipFixed(length);
      amount = in.readLong();
      return this;
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  byte[] ref() {
    return Arrays.copyOfRange(item, refAt, amountAt);
  }

  byte[] withVersion(long value) {
    return replaced(item, versionAt, versionEnd, value);
  }

  byte[] withAmount(long value) {
    return replaced(item, amountAt, item.length, value);
  }

  /** 0 for no row. */
  long readCount(byte[] row) {
    if (row == null) return 0;
    try {
      open(row);
      return in.readLong();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  byte[] writeCount(byte[] frame, long count) {
    return replaced(frame, FRAME, FRAME, count);
  }

  static byte[] frame(int schemaId) {
    return ByteBuffer.allocate(FRAME).put((byte) 0).putInt(schemaId).array();
  }

  private byte[] replaced(byte[] bytes, int from, int to, long value) {
    int length = BinaryData.encodeLong(value, number, 0);
    return ByteBuffer.allocate(bytes.length - (to - from) + length)
        .put(bytes, 0, from).put(number, 0, length).put(bytes, to, bytes.length - to).array();
  }

  private void open(byte[] bytes) throws IOException {
    if (bytes[0] != 0) throw new IOException("Not in Confluent's framing");
    in = DecoderFactory.get().binaryDecoder(bytes, FRAME, bytes.length - FRAME, in);
  }

  private int position() throws IOException {
    return item.length - in.inputStream().available();
  }
}
