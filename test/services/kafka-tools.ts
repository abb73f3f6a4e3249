import { kafkaClassPath, QUIET_LOG, SMALL_JVM } from './kafka.js'
import { run } from './processes.js'

const TOOLS = {
  'console-consumer': 'org.apache.kafka.tools.consumer.ConsoleConsumer',
  'console-producer': 'org.apache.kafka.tools.ConsoleProducer',
  'consumer-groups': 'org.apache.kafka.tools.consumer.group.ConsumerGroupCommand',
  topics: 'org.apache.kafka.tools.TopicCommand',
  transactions: 'org.apache.kafka.tools.TransactionsCommand',
}

/**
 * Runs one of Kafka's own tools, as `bin/kafka-<tool>.sh` does, and returns its standard output.
 * Input and output are bytes, since Avro is not text.
 */
export async function kafkaTool(tool: keyof typeof TOOLS, args: string[], input?: Buffer | string) {
  return run('java', [...SMALL_JVM, QUIET_LOG, '-cp', await kafkaClassPath(), TOOLS[tool], ...args], {
    input,
  })
}
