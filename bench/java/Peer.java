import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/** What every Kafka Streams program here shares: its settings, its stores and its life. */
final class Peer {
  private final Properties settings = new Properties();

  /** Arguments are name=value: the settings of Kafka Streams, and our own under "bench.". */
  Peer(String[] args) {
    for (String arg : args) {
      String[] pair = arg.split("=", 2);
      settings.put(pair[0], pair[1]);
    }
  }

  /** One of our own settings, without its "bench.". */
  String get(String name) {
    return settings.getProperty("bench." + name);
  }

  int schemaId(String topic) {
    return Integer.parseInt(settings.getProperty("bench.schema." + topic));
  }

  String deadLetters() {
    return settings.getProperty("bench.dead.letters");
  }

  KeyValueBytesStoreSupplier supplier(String name) {
    String kind = settings.getProperty("bench.store");
    return switch (kind) {
      case "rocksdb" -> Stores.persistentKeyValueStore(name);
      case "tree" -> Stores.inMemoryKeyValueStore(name);
      // The only stock store that is a hash table. It is given room for every key, so it evicts none.
      case "hash" -> Stores.lruMap(name, Integer.parseInt(settings.getProperty("bench.store.keys")));
      default -> throw new IllegalArgumentException("No such store: " + kind);
    };
  }

  StoreBuilder<KeyValueStore<Bytes, byte[]>> store(String name) {
    var store = Stores.keyValueStoreBuilder(supplier(name), Serdes.Bytes(), Serdes.ByteArray());
    // Where a key's events are far apart, a cache costs more than it saves.
    return Boolean.parseBoolean(get("store.cache")) ? store.withCachingEnabled() : store;
  }

  /** Runs until the process is told to end. */
  void run(Topology topology) {
    run(topology, "");
  }

  /** The suffix tells apart the applications of one process. */
  void run(Topology topology, String suffix) {
    var own = new Properties();
    own.putAll(settings);
    own.put("application.id", settings.getProperty("application.id") + suffix);
    var streams = new KafkaStreams(topology, own);
    streams.setStateListener((state, before) -> {
      if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
    });
    var leave = CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(leave)));
    streams.start();
  }
}
