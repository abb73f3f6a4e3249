export { Outage } from './base/errors.js'
export type { Duration } from './base/options.js'
export type { AlarmOptions, LimitOptions } from './declarations/bounds.js'
export { defineConfig, type Config } from './declarations/config.js'
export { job, type Job } from './declarations/job.js'
export type { Change, DeepReadonly, Message, MessageOf } from './declarations/message.js'
export {
  avro,
  json,
  jsonSchema,
  oneOf,
  protobuf,
  type OtherEvent,
  type Schema,
} from './declarations/schema.js'
export { token, type Token } from './declarations/token.js'
export { table, topic, type Table, type Topic } from './declarations/topic.js'
export { aggregate, type Window } from './operators/aggregate.js'
export { branch } from './operators/branch.js'
export { bulkEffect, type BulkEffectOptions } from './operators/bulk-effect.js'
export { dedupe } from './operators/dedupe.js'
export { dropStale } from './operators/drop-stale.js'
export { effect, type EffectCall, type EffectOptions } from './operators/effect.js'
export { enrich } from './operators/enrich.js'
export { foldInto } from './operators/fold-into.js'
export { inVersionOrder } from './operators/in-version-order.js'
export { join } from './operators/join.js'
export { perKey, type KeyContext } from './operators/per-key.js'
export { publishTo } from './operators/publish-to.js'
export { rekey } from './operators/rekey.js'
