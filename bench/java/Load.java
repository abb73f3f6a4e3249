import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Sends events to counting jobs at a steady rate, and times their committed answers. For each line of its
 * input it sends that many, waits for every answer, and prints JSON: when each event was due to be sent, and
 * when each output had it, in microseconds since 1970. An answer that is wrong, repeated or missing ends it.
 */
public final class Load {
  private static final long PATIENCE_MICROS = 120_000_000;

  private final String input;
  private final List<String> outputs;
  private final byte[] frame;
  private final int rate;
  /** What each key's count will be once the jobs have handled all that was sent. */
  private final int[] counts;
  private final Random random = new Random(1);
  private final KafkaProducer<String, byte[]> producer;
  private final KafkaConsumer<String, byte[]> consumer;
  /** An event's amount is its number. */
  private long first;

  public static void main(String[] args) {
    try {
      var load = new Load(new Peer(args));
      System.out.println("{}");
      for (var lines = new Scanner(System.in); lines.hasNextInt(); ) load.burst(lines.nextInt());
    } catch (RuntimeException error) {
      System.err.println(error);
      System.exit(1);
    }
  }

  private Load(Peer settings) {
    input = settings.get("input");
    outputs = List.of(settings.get("outputs").split(","));
    frame = ItemCodec.frame(settings.schemaId("item"));
    rate = Integer.parseInt(settings.get("rate"));
    counts = new int[Integer.parseInt(settings.get("keys"))];
    Arrays.fill(counts, Integer.parseInt(settings.get("counted")));
    String brokers = settings.get("brokers");
    producer = new KafkaProducer<>(
        Map.of("bootstrap.servers", brokers, "linger.ms", 1), new StringSerializer(), new ByteArraySerializer());
    producer.partitionsFor(input);
    consumer = new KafkaConsumer<>(
        Map.of("bootstrap.servers", brokers, "isolation.level", "read_committed", "auto.offset.reset", "earliest"),
        new StringDeserializer(), new ByteArrayDeserializer());
    var partitions = new ArrayList<TopicPartition>();
    for (String output : outputs) {
      for (var info : consumer.partitionsFor(output)) partitions.add(new TopicPartition(output, info.partition()));
    }
    consumer.assign(partitions);
    partitions.forEach(consumer::position);
  }

  private void burst(int size) {
    int[] keys = new int[size], expected = new int[size];
    for (int at = 0; at < size; at++) expected[at] = ++counts[keys[at] = random.nextInt(counts.length)];
    // Delays count from the schedule, so a sender that is held up hides none.
    long[] due = new long[size];
    long start = now();
    Arrays.setAll(due, at -> start + at * 1_000_000L / rate);
    var sending = CompletableFuture.runAsync(() -> send(keys, due));

    long[][] arrived = new long[outputs.size()][size];
    var codec = new ItemCodec();
    for (long missing = (long) size * outputs.size(); missing > 0; ) {
      var records = consumer.poll(Duration.ofMillis(100));
      long now = now();
      if (sending.isDone()) sending.join();
      if (now > due[size - 1] + PATIENCE_MICROS) throw new IllegalStateException(missing + " answers never came");
      for (var record : records) {
        int at = (int) (codec.read(record.value()).amount - first);
        long[] times = arrived[outputs.indexOf(record.topic())];
        if (at < 0 || times[at] != 0) throw new IllegalStateException("Event " + codec.amount + " came twice");
        if (codec.version != expected[at] || !record.key().equals("key-" + keys[at])) {
          throw new IllegalStateException(
              "The answer for key-" + keys[at] + " is " + record.key() + " = " + codec.version + ", not " + expected[at]);
        }
        times[at] = now;
        missing--;
      }
    }
    sending.join();
    first += size;
    System.out.println("{\"due\":" + Arrays.toString(due) + ",\"arrived\":" + Arrays.deepToString(arrived) + "}");
  }

  private void send(int[] keys, long[] due) {
    var bytes = new ByteArrayOutputStream();
    var out = EncoderFactory.get().directBinaryEncoder(bytes, null);
    try {
      for (int at = 0; at < keys.length; at++) {
        while (now() < due[at]) LockSupport.parkNanos((due[at] - now()) * 1000);
        String key = "key-" + keys[at];
        bytes.reset();
        out.writeFixed(frame);
        out.writeString("event-" + (first + at));
        out.writeString(key);
        out.writeLong(1);
        out.writeString("live");
        out.writeLong(first + at);
        producer.send(new ProducerRecord<>(input, key, bytes.toByteArray()));
      }
    } catch (IOException error) {
      throw new IllegalStateException(error);
    }
  }

  private static long now() {
    return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
  }
}
