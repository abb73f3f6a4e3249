import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.BytesDeserializer;
import org.apache.kafka.common.serialization.BytesSerializer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * jobs/order-status.ts in Kafka Streams. An event costs one store look-up, since the row holds the
 * version. A row is written once, since rows are stored in Confluent's framing and their changelog
 * is the output table.
 */
public final class OrderStatus implements Processor<Bytes, byte[], Bytes, byte[]> {
  private static final long DEADLINE_MS = 30_000;

  /** Its stored form is the deadline, then the event's own bytes, under the key and the version. */
  private record Parked(OrderCodec.Event event, byte[] bytes, long deadline, Parked next) {}

  private final OrderCodec codec;
  /** A copy of the small store of parked events, so that the store is only ever written. */
  private final Map<Bytes, Parked> waiting = new HashMap<>();
  private ProcessorContext<Bytes, byte[]> context;
  private KeyValueStore<Bytes, byte[]> rows;
  private KeyValueStore<Bytes, byte[]> parked;

  public static void main(String[] args) {
    var peer = new Peer(args);
    peer.run(new Topology()
        .addSource("events", new BytesDeserializer(), new ByteArrayDeserializer(), "orders", "payments", "deliveries")
        .addProcessor("fold", () -> new OrderStatus(new OrderCodec(peer)), "events")
        .addStateStore(peer.store("rows"), "fold")
        .addStateStore(peer.store("parked"), "fold")
        .addSink("overdue", peer.deadLetters(), new BytesSerializer(), new ByteArraySerializer(), "fold"));
  }

  private OrderStatus(OrderCodec codec) {
    this.codec = codec;
  }

  @Override
  public void init(ProcessorContext<Bytes, byte[]> context) {
    this.context = context;
    rows = context.getStateStore("rows");
    parked = context.getStateStore("parked");
    try (var stored = parked.all()) {
      stored.forEachRemaining(entry -> {
        var key = Bytes.wrap(Arrays.copyOf(entry.key.get(), entry.key.get().length - Integer.BYTES));
        byte[] bytes = Arrays.copyOfRange(entry.value, Long.BYTES, entry.value.length);
        long deadline = ByteBuffer.wrap(entry.value).getLong();
        waiting.put(key, new Parked(codec.readEvent(bytes), bytes, deadline, waiting.get(key)));
      });
    }
    // By stream time, so that lag does not fire a deadline.
    context.schedule(Duration.ofSeconds(5), PunctuationType.STREAM_TIME, this::deadLetterOverdue);
  }

  @Override
  public void process(Record<Bytes, byte[]> record) {
    Bytes key = record.key();
    var event = codec.readEvent(record.value());
    var row = codec.readRow(rows.get(key));
    if (event.version() <= row.version()) return;
    if (event.version() > row.version() + 1) {
      park(key, event, record.value());
      return;
    }
    row = row.after(event);
    Parked first = waiting.get(key);
    if (first != null) row = release(key, first, row);
    rows.put(key, codec.writeRow(key, row));
  }

  private void park(Bytes key, OrderCodec.Event event, byte[] bytes) {
    Parked first = waiting.get(key);
    if (find(first, event.version()) != null) return;
    long deadline = context.currentStreamTimeMs() + DEADLINE_MS;
    waiting.put(key, new Parked(event, bytes, deadline, first));
    byte[] stored = ByteBuffer.allocate(Long.BYTES + bytes.length).putLong(deadline).put(bytes).array();
    parked.put(storeKey(key, event), stored);
  }

  private OrderCodec.Row release(Bytes key, Parked first, OrderCodec.Row row) {
    for (Parked ready; (ready = find(first, row.version() + 1)) != null; first = unpark(key, first, ready)) {
      row = row.after(ready.event);
    }
    if (first == null) waiting.remove(key);
    else waiting.put(key, first);
    return row;
  }

  private void deadLetterOverdue(long now) {
    waiting.entrySet().removeIf(entry -> {
      for (Parked each = entry.getValue(); each != null; each = each.next) {
        if (each.deadline >= now) continue;
        context.forward(new Record<>(entry.getKey(), each.bytes, now));
        entry.setValue(unpark(entry.getKey(), entry.getValue(), each));
      }
      return entry.getValue() == null;
    });
  }

  /** Returns the list that starts at `first`, without `gone`. */
  private Parked unpark(Bytes key, Parked first, Parked gone) {
    if (first.event != gone.event) {
      return new Parked(first.event, first.bytes, first.deadline, unpark(key, first.next, gone));
    }
    // Unlike delete, this does not read the old value first.
    parked.put(storeKey(key, gone.event), null);
    return first.next;
  }

  private static Parked find(Parked each, int version) {
    while (each != null && each.event.version() != version) each = each.next;
    return each;
  }

  private static Bytes storeKey(Bytes key, OrderCodec.Event event) {
    return Bytes.wrap(ByteBuffer.allocate(key.get().length + Integer.BYTES).put(key.get()).putInt(event.version()).array());
  }
}
