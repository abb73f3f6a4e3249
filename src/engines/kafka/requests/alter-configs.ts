import type { OwnRequest } from '../network/wire.js'
import { TOPIC_RESOURCE } from './admin.js'

const SET = 0

/** The older AlterConfigs, which is all that kafkajs has, resets each setting that it is not given. */
export function alterConfigs(
  topic: string,
  config: Readonly<Record<string, string>>,
): OwnRequest<{ code: number; detail: string }[]> {
  return {
    name: 'IncrementalAlterConfigs',
    key: 44,
    version: 1,
    write(out) {
      out.structs([topic], () => {
        out.int8(TOPIC_RESOURCE).string(topic)
        out.structs(Object.entries(config), ([name, value]) => out.string(name).int8(SET).string(value))
      })
      out.int8(0) // not only to validate
    },
    read: (reply) =>
      reply.throttle().structs(() => {
        const outcome = { code: reply.int16(), detail: reply.string() }
        reply.skip(1) // the kind of resource, and its name
        reply.string()
        return outcome
      }),
  }
}
