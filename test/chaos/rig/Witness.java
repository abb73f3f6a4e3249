import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;

/** Writes the input and reads the results with Kafka's own client. Calls and replies are lines of JSON. */
public final class Witness {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static String brokers;
  private static Admin admin;
  private static KafkaProducer<String, byte[]> producer;

  public static void main(String[] args) throws Exception {
    brokers = args[0];
    admin = Admin.create(settings(Map.of("default.api.timeout.ms", 15_000)));
    var threads = Executors.newCachedThreadPool();
    var lines = new BufferedReader(new InputStreamReader(System.in), 1 << 16);
    for (String line; (line = lines.readLine()) != null; ) {
      JsonNode call = JSON.readTree(line);
      threads.submit(() -> {
        var reply = JSON.createObjectNode().put("id", call.get("id").asInt());
        try {
          reply.set("result", JSON.valueToTree(answer(call)));
        } catch (Throwable error) {
          reply.put("error", error.toString());
        }
        System.out.println(reply);
      });
    }
    System.exit(0);
  }

  private static Object answer(JsonNode call) throws Exception {
    var topics = new ArrayList<String>();
    call.path("topics").forEach(topic -> topics.add(topic.asText()));
    return switch (call.get("method").asText()) {
      case "create" -> admin.createTopics(topics.stream()
          .map(topic -> new NewTopic(topic, call.get("partitions").asInt(), (short) 3)).toList()).all().get();
      case "list" -> admin.listTopics().names().get();
      case "delete" -> admin.deleteTopics(topics).all().get();
      case "configure" -> configure(topics, call.get("settings"));
      case "write" -> write(call.get("records"), call.get("commit").asBoolean());
      case "read" -> read(topics, call.get("isolation").asText(), call.path("latest").asBoolean());
      case "ends" -> named(ends(partitionsOf(topics)));
      case "committed" -> committed(call.get("group").asText());
      case "leader" -> admin.describeTopics(topics).allTopicNames().get().get(topics.get(0))
          .partitions().get(call.get("partition").asInt()).leader().id();
      case "open" -> open(topics);
      default -> throw new IllegalArgumentException(call.toString());
    };
  }

  private static Map<String, Object> settings(Map<String, Object> own) {
    var all = new HashMap<String, Object>(Map.of("bootstrap.servers", brokers, "request.timeout.ms", 5000));
    all.putAll(own);
    return all;
  }

  private static Object configure(List<String> topics, JsonNode settings) throws Exception {
    var changes = new ArrayList<AlterConfigOp>();
    settings.fieldNames().forEachRemaining(name ->
        changes.add(new AlterConfigOp(new ConfigEntry(name, settings.get(name).asText()), AlterConfigOp.OpType.SET)));
    var all = new HashMap<ConfigResource, Collection<AlterConfigOp>>();
    for (var topic : topics) all.put(new ConfigResource(ConfigResource.Type.TOPIC, topic), changes);
    return admin.incrementalAlterConfigs(all).all().get();
  }

  /** One transaction of [topic, key, value]. It is "unknown" if the commit was asked for and not confirmed. */
  private static synchronized Object write(JsonNode records, boolean commit) throws Exception {
    RecordMetadata first = null;
    try {
      openProducer().beginTransaction();
      var sends = new ArrayList<Future<RecordMetadata>>();
      for (var record : records) {
        sends.add(producer.send(
            new ProducerRecord<>(record.get(0).asText(), record.get(1).asText(), record.get(2).binaryValue())));
      }
      producer.flush();
      for (var send : sends) send.get();
      if (!commit) {
        producer.abortTransaction();
        return Map.of("outcome", "aborted");
      }
      first = sends.get(0).get();
      producer.commitTransaction();
      return Map.of("outcome", "acknowledged");
    } catch (Exception error) {
      producer.close(Duration.ZERO);
      producer = null;
      openProducer();
      if (first == null) return Map.of("outcome", "aborted", "reason", error.toString());
      return Map.of("outcome", "unknown", "landed", isCommitted(first), "reason", error.toString());
    }
  }

  /** A new producer settles what the last one left open. */
  private static KafkaProducer<String, byte[]> openProducer() {
    while (producer == null) {
      var next = new KafkaProducer<>(
          settings(Map.of("transactional.id", "chaos-input", "retry.backoff.ms", 20, "batch.size", 1 << 17)),
          new StringSerializer(), new ByteArraySerializer());
      try {
        next.initTransactions();
        producer = next;
      } catch (RuntimeException error) {
        System.err.println(error);
        next.close(Duration.ZERO);
      }
    }
    return producer;
  }

  private static boolean isCommitted(RecordMetadata sent) {
    var offsets = new HashSet<Long>();
    scan(Map.of(new TopicPartition(sent.topic(), sent.partition()), sent.offset() + 1), sent.offset(), "read_committed",
        record -> offsets.add(record.offset()));
    return offsets.contains(sent.offset());
  }

  /** [topic, partition, offset, key, value, epoch of a dead letter], or with `latest` only each key's last. */
  private static Object read(List<String> topics, String isolation, boolean latest) throws Exception {
    var found = new LinkedHashMap<Object, Object>();
    var ends = new HashMap<TopicPartition, Long>();
    partitionsOf(topics).forEach(partition -> ends.put(partition, null));
    scan(ends, 0, isolation, record -> {
      var epoch = record.headers().lastHeader("weir-at-epoch");
      found.put(latest ? Arrays.asList(record.topic(), record.partition(), record.key()) : found.size(), Arrays.asList(
          record.topic(), record.partition(), record.offset(), record.key(), record.value(),
          epoch == null ? null : new String(epoch.value())));
    });
    return found.values();
  }

  /** An end of null is as far as the partition can be read now. */
  private static void scan(
      Map<TopicPartition, Long> until, long from, String isolation, Consumer<ConsumerRecord<String, byte[]>> visit) {
    var own = settings(Map.of("isolation.level", isolation, "max.poll.records", 10_000, "fetch.max.wait.ms", 20,
        "auto.offset.reset", "earliest"));
    try (var consumer = new KafkaConsumer<>(own, new StringDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(until.keySet());
      var ends = new HashMap<>(consumer.endOffsets(until.keySet()));
      until.forEach((partition, end) -> {
        consumer.seek(partition, from);
        if (end != null) ends.put(partition, end);
      });
      long limit = System.currentTimeMillis() + 120_000;
      while (ends.entrySet().stream().anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
        if (System.currentTimeMillis() > limit) throw new IllegalStateException("Could not read to " + ends);
        consumer.poll(Duration.ofMillis(50)).forEach(visit);
      }
    }
  }

  private static List<TopicPartition> partitionsOf(List<String> topics) throws Exception {
    return admin.describeTopics(topics).allTopicNames().get().values().stream()
        .flatMap(topic -> topic.partitions().stream().map(info -> new TopicPartition(topic.name(), info.partition())))
        .toList();
  }

  private static Map<TopicPartition, Long> ends(List<TopicPartition> partitions) throws Exception {
    var wanted = new HashMap<TopicPartition, OffsetSpec>();
    partitions.forEach(partition -> wanted.put(partition, OffsetSpec.latest()));
    var ends = new HashMap<TopicPartition, Long>();
    admin.listOffsets(wanted).all().get().forEach((partition, info) -> ends.put(partition, info.offset()));
    return ends;
  }

  private static Object committed(String group) throws Exception {
    var offsets = new HashMap<TopicPartition, Long>();
    admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach((partition, committed) -> {
      if (committed != null) offsets.put(partition, committed.offset());
    });
    return named(offsets);
  }

  private static Map<String, Long> named(Map<TopicPartition, Long> offsets) {
    var named = new TreeMap<String, Long>();
    offsets.forEach((partition, offset) -> named.put(partition.toString(), offset));
    return named;
  }

  /** The transactions that partitions hold open, each with what its coordinator knows of it. */
  private static Object open(List<String> topics) throws Exception {
    var producers = admin.describeProducers(partitionsOf(topics)).all().get();
    var ids = new HashMap<Long, String>();
    admin.listTransactions().all().get().forEach(listing -> ids.put(listing.producerId(), listing.transactionalId()));
    var found = new ArrayList<Object>();
    for (var entry : producers.entrySet()) {
      for (var state : entry.getValue().activeProducers()) {
        if (state.currentTransactionStartOffset().isEmpty()) continue;
        String id = ids.get(state.producerId());
        var known = id == null ? null : admin.describeTransactions(List.of(id)).description(id).get();
        found.add(Map.of(
            "partition", entry.getKey().toString(),
            "offset", state.currentTransactionStartOffset().getAsLong(),
            "id", String.valueOf(id),
            "state", known == null ? "Unknown" : known.state().toString(),
            "startedAt", known == null ? 0 : known.transactionStartTimeMs().orElse(0),
            "tracked", known != null && known.topicPartitions().contains(entry.getKey())));
      }
    }
    return found;
  }
}
