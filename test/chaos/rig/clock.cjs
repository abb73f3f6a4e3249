// Preloaded into every thread of a runner. Its clock is off by the milliseconds in the file CHAOS_CLOCK.
const { readFileSync } = process.getBuiltinModule('node:fs')
const { getEnvironmentData, isMainThread, setEnvironmentData } =
  process.getBuiltinModule('node:worker_threads')

if (isMainThread) setEnvironmentData('clock', new SharedArrayBuffer(4))
const offset = new Int32Array(getEnvironmentData('clock'))

if (isMainThread) {
  const look = () => (offset[0] = Number(readFileSync(process.env.CHAOS_CLOCK, 'utf8')))
  look()
  setInterval(look, 100).unref()
}

const trueNow = Date.now
Date.now = () => trueNow() + offset[0]
globalThis.Date = new Proxy(Date, {
  construct: (target, args, made) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], made),
})
