import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.Utf8;
import org.apache.kafka.common.utils.Bytes;

/** The records of schemas/, in Confluent's framing. It skips the fields that the job does not use. */
final class OrderCodec {
  private static final int FRAME = 5;
  // Positions in the row's Status enum. The delivery types follow in their own order.
  private static final int PLACED = 0, PAID = 1, ACCEPTED = 2;

  record Event(int status, int version, long occurredAt, Utf8 restaurant, int cents) {}

  record Row(int status, int version, Utf8 restaurant, int paidCents, long updatedAt) {
    static final Row NONE = new Row(0, 0, null, 0, 0);

    Row after(Event event) {
      Utf8 known = event.status == PLACED ? event.restaurant : restaurant;
      return new Row(event.status, event.version, known, paidCents + event.cents, event.occurredAt);
    }
  }

  private final int orderSchema, paymentSchema, deliverySchema;
  private final byte[] rowFrame;
  private final ByteArrayOutputStream written = new ByteArrayOutputStream();
  private final BinaryEncoder out = EncoderFactory.get().binaryEncoder(written, null);
  private BinaryDecoder in;

  OrderCodec(Peer peer) {
    orderSchema = peer.schemaId("orders");
    paymentSchema = peer.schemaId("payments");
    deliverySchema = peer.schemaId("deliveries");
    rowFrame = ByteBuffer.allocate(FRAME).put((byte) 0).putInt(peer.schemaId("order-status")).array();
  }

  Event readEvent(byte[] bytes) {
    try {
      int schema = open(bytes);
      in.skipString();
      int type = in.readEnum();
      in.skipString();
      int version = in.readInt();
      long occurredAt = in.readLong();
      if (schema == deliverySchema) return new Event(ACCEPTED + type, version, occurredAt, null, 0);
      in.skipString();
      if (schema == orderSchema) return new Event(PLACED, version, occurredAt, in.readString(null), 0);
      if (schema == paymentSchema) return new Event(PAID, version, occurredAt, null, in.readInt());
      throw new IOException("Unknown schema " + schema);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  Row readRow(byte[] bytes) {
    if (bytes == null) return Row.NONE;
    try {
      open(bytes);
      in.skipString();
      return new Row(in.readEnum(), in.readInt(), in.readIndex() == 0 ? null : in.readString(null), in.readInt(), in.readLong());
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  byte[] writeRow(Bytes key, Row row) {
    try {
      written.reset();
      out.writeFixed(rowFrame);
      out.writeBytes(key.get());
      out.writeEnum(row.status);
      out.writeInt(row.version);
      out.writeIndex(row.restaurant == null ? 0 : 1);
      if (row.restaurant != null) out.writeString(row.restaurant);
      out.writeInt(row.paidCents);
      out.writeLong(row.updatedAt);
      out.flush();
      return written.toByteArray();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Points the decoder at the record's fields, and returns its schema's id. */
  private int open(byte[] bytes) throws IOException {
    if (bytes[0] != 0) throw new IOException("Not in Confluent's framing");
    in = DecoderFactory.get().binaryDecoder(bytes, FRAME, bytes.length - FRAME, in);
    return ByteBuffer.wrap(bytes).getInt(1);
  }
}
