import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * The benchmark's own access to Kafka, through Kafka's client, so that no side judges itself.
 * Records pass as lines of tab-separated fields, with values in base64.
 */
public final class Client {
  private static final long POLL_MS = 25;

  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", args[0]));
    switch (args[1]) {
      case "write" -> write(settings, Arrays.copyOfRange(args, 2, args.length));
      case "rows" -> read(settings, args[2], true);
      case "records" -> read(settings, args[2], false);
      case "watch" -> watch(settings, args[2]);
      default -> throw new IllegalArgumentException("No such command: " + args[1]);
    }
  }

  /** Sends lines of topic, timestamp, key and value. Batches fill to the producer's default 16 KB. */
  private static void write(Map<String, Object> settings, String[] more) throws Exception {
    settings.put("linger.ms", 1000);
    for (String pair : more) settings.put(pair.split("=")[0], pair.split("=")[1]);
    var failure = new AtomicReference<Exception>();
    Callback keepFailure = (metadata, error) -> failure.compareAndSet(null, error);
    var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8), 1 << 16);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
      for (String line; failure.get() == null && (line = lines.readLine()) != null; ) {
        String[] fields = line.split("\t");
        byte[] value = Base64.getDecoder().decode(fields[3]);
        producer.send(new ProducerRecord<>(fields[0], null, Long.valueOf(fields[1]), fields[2], value), keepFailure);
      }
    }
    if (failure.get() != null) throw failure.get();
  }

  /** Prints the key and value of each committed record, or only of each key's last. */
  private static void read(Map<String, Object> settings, String topic, boolean lastOnly) throws Exception {
    settings.put("isolation.level", "read_committed");
    settings.put("allow.auto.create.topics", false);
    settings.put("max.poll.records", 10_000);
    var out = new BufferedWriter(new OutputStreamWriter(System.out, UTF_8), 1 << 16);
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer())) {
      // One partition at a time: a key that is in two is printed twice, and the check sees it.
      for (var info : consumer.partitionsFor(topic)) {
        var partition = Set.of(new TopicPartition(topic, info.partition()));
        consumer.assign(partition);
        consumer.seekToBeginning(partition);
        var end = consumer.endOffsets(partition).entrySet().iterator().next();
        var rows = new HashMap<String, byte[]>();
        while (consumer.position(end.getKey()) < end.getValue()) {
          for (var record : consumer.poll(Duration.ofMillis(100))) {
            if (lastOnly) rows.put(record.key(), record.value());
            else out.write(line(record.key(), record.value()));
          }
        }
        for (var row : rows.entrySet()) {
          if (row.getValue() != null) out.write(line(row.getKey(), row.getValue()));
        }
      }
    }
    out.flush();
  }

  private static String line(String key, byte[] value) {
    return key + "\t" + Base64.getEncoder().encodeToString(value) + "\n";
  }

  /** Prints a group's committed offsets, summed by topic, as JSON: at the start, and when they change. */
  private static void watch(Map<String, Object> settings, String group) throws Exception {
    try (var admin = Admin.create(settings)) {
      for (String last = null; ; Thread.sleep(POLL_MS)) {
        var sums = new TreeMap<String, Long>();
        admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach((partition, committed) -> {
          if (committed != null) sums.merge('"' + partition.topic() + '"', committed.offset(), Long::sum);
        });
        String json = sums.toString().replace('=', ':');
        if (!json.equals(last)) System.out.println(json);
        last = json;
      }
    }
  }
}
