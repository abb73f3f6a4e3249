import { Outage } from '../../base/errors.js'
import { ALTERABLE_SETTINGS, type TopicChange, type TopicConfig } from '../../ports/engine.js'
import type { Cluster } from './cluster.js'
import { check } from './error-codes.js'
import { createPartitions, describeConfigs } from './requests/admin.js'
import { alterConfigs } from './requests/alter-configs.js'

export function topicConfigs(cluster: Cluster, names: readonly string[]): Promise<Map<string, TopicConfig>> {
  return cluster.pool.retry(async () => {
    const configs = new Map<string, TopicConfig>()
    if (names.length === 0) return configs
    const { resources } = await cluster.askAny(describeConfigs(names, ALTERABLE_SETTINGS))
    for (const { resourceName: name, errorCode, errorMessage, configEntries } of resources) {
      check(errorCode, `read the settings of topic "${name}"`, errorMessage)
      configs.set(
        name,
        Object.fromEntries(configEntries.map((entry) => [entry.configName, entry.configValue])),
      )
    }
    return configs
  })
}

export async function alterTopic(
  cluster: Cluster,
  { name, partitions = 0, config }: TopicChange,
): Promise<void> {
  const { pool } = cluster
  const look = async () => {
    const { brokers, controller, topics } = await cluster.describe([name])
    const broker = brokers.get(controller) ?? [...brokers.values()][0]!
    return { broker, grown: topics[0]!.partitions.length >= partitions }
  }
  await pool.retry(async () => {
    const { broker, grown } = await look()
    if (Object.keys(config).length > 0) {
      for (const { code, detail } of await pool.send(broker, alterConfigs(name, config)))
        check(code, `change the settings of topic "${name}" (AlterConfigs)`, detail)
    }
    if (grown) return
    const { topicErrors } = await pool.send(broker, createPartitions(name, partitions))
    for (const { errorCode, errorMessage } of topicErrors)
      check(errorCode, `add partitions to topic "${name}" (Alter)`, errorMessage)
  })
  cluster.forget(name)
  // Brokers learn of a change a moment after the controller has made it.
  await pool.retry(async () => {
    const found = (await topicConfigs(cluster, [name])).get(name)!
    if ((await look()).grown && Object.entries(config).every(([key, value]) => found[key] === value)) return
    throw new Outage(`Topic "${name}" was changed, but the brokers do not show it yet. Check their logs.`)
  })
}
