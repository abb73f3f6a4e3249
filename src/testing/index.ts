export { testJob, type DeadLetter, type SendOptions, type TestJob, type TestOptions } from './test-job.js'
