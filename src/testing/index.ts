export type { ShakeOptions } from './shake.js'
export {
  testJob,
  type DeadLetter,
  type RawSendOptions,
  type SendOptions,
  type TestJob,
  type TestOptions,
} from './test-job.js'
