import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.function.Supplier;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.BytesDeserializer;
import org.apache.kafka.common.serialization.BytesSerializer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** races/jobs/races.ts in Kafka Streams. A store's changelog is the job's table, so nothing is written twice. */
public final class Races {
  private static final String STORE = "rows";

  public static void main(String[] args) {
    var peer = new Peer(args);
    switch (peer.get("job")) {
      case "filter" -> peer.run(between(peer, Filter::new, peer.get("output")));
      case "join" -> peer.run(withGlobalTable(peer, between(peer, Join::new, peer.get("output"))));
      case "window" -> peer.run(withStore(peer, between(peer, () -> new WindowCount(peer), peer.deadLetters())));
      default -> {
        String[] outputs = peer.get("output").split(",");
        for (int at = 0; at < outputs.length; at++) {
          peer.run(withStore(peer, between(peer, () -> new Counter(peer), outputs[at])), at == 0 ? "" : "." + at);
        }
      }
    }
  }

  private static Topology between(Peer peer, Supplier<Step> step, String output) {
    return new Topology()
        .addSource("events", new BytesDeserializer(), new ByteArrayDeserializer(), peer.get("inputs").split(","))
        .addProcessor("step", step::get, "events")
        .addSink("output", output, new BytesSerializer(), new ByteArraySerializer(), "step");
  }

  private static Topology withStore(Peer peer, Topology topology) {
    return topology.addStateStore(peer.store(STORE), "step");
  }

  /** Every instance holds the whole table, and loads it before its first event. So no event is repartitioned. */
  private static Topology withGlobalTable(Peer peer, Topology topology) {
    return topology.addGlobalStore(peer.store(STORE).withLoggingDisabled(), "table",
        new BytesDeserializer(), new ByteArrayDeserializer(), peer.get("table"), "keep", Keep::new);
  }

  private abstract static class Step implements Processor<Bytes, byte[], Bytes, byte[]> {
    final ItemCodec codec = new ItemCodec();
    ProcessorContext<Bytes, byte[]> context;
    KeyValueStore<Bytes, byte[]> rows;

    @Override
    public void init(ProcessorContext<Bytes, byte[]> context) {
      this.context = context;
      if (!(this instanceof Filter)) rows = context.getStateStore(STORE);
    }

    long count(Bytes key, byte[] frame) {
      long count = codec.readCount(rows.get(key)) + 1;
      rows.put(key, codec.writeCount(frame, count));
      return count;
    }
  }

  private static final class Filter extends Step {
    private static final int LARGE = 75;

    @Override
    public void process(Record<Bytes, byte[]> record) {
      if (codec.read(record.value()).amount > LARGE) context.forward(record);
    }
  }

  private static final class Keep implements Processor<Bytes, byte[], Void, Void> {
    private KeyValueStore<Bytes, byte[]> rows;

    @Override
    public void init(ProcessorContext<Void, Void> context) {
      rows = context.getStateStore(STORE);
    }

    @Override
    public void process(Record<Bytes, byte[]> record) {
      rows.put(record.key(), record.value());
    }
  }

  private static final class Join extends Step {
    private final ItemCodec rowCodec = new ItemCodec();

    @Override
    public void process(Record<Bytes, byte[]> record) {
      byte[] row = rows.get(Bytes.wrap(codec.read(record.value()).ref()));
      if (row != null) context.forward(record.withValue(codec.withAmount(codec.amount + rowCodec.read(row).amount)));
    }
  }

  /** A plain store keyed by key and window, which spares the segments of a window store. */
  private static final class WindowCount extends Step {
    private static final long WINDOW_MS = 60_000, GRACE_MS = 60_000;
    private static final DateTimeFormatter SUFFIX =
        DateTimeFormatter.ofPattern("'@'uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);

    private final byte[] frame;
    private long suffixStart = -1;
    private byte[] suffix;

    WindowCount(Peer peer) {
      frame = ItemCodec.frame(peer.schemaId("count"));
    }

    @Override
    public void process(Record<Bytes, byte[]> record) {
      long start = record.timestamp() - record.timestamp() % WINDOW_MS;
      if (start + WINDOW_MS + GRACE_MS <= context.currentStreamTimeMs()) {
        context.forward(record);
        return;
      }
      if (start != suffixStart) suffix = SUFFIX.format(Instant.ofEpochMilli(suffixStart = start)).getBytes(UTF_8);
      byte[] key = record.key().get();
      count(Bytes.wrap(ByteBuffer.allocate(key.length + suffix.length).put(key).put(suffix).array()), frame);
    }
  }

  private static final class Counter extends Step {
    private final byte[] frame;
    private final String live;

    Counter(Peer peer) {
      frame = ItemCodec.frame(peer.schemaId("count"));
      live = peer.get("inputs").split(",")[0];
    }

    @Override
    public void process(Record<Bytes, byte[]> record) {
      long count = count(record.key(), frame);
      if (!live.equals(context.recordMetadata().orElseThrow().topic())) return;
      context.forward(record.withValue(codec.read(record.value()).withVersion(count)));
    }
  }
}
