// Opens a folder again while a large write to it is under way, in one thread. Prints how many writes it then holds.
import { Store } from '../../build/engines/embedded/store.js'

const dir = process.argv[2]
const store = new Store(dir)
let drafted
const started = new Promise((resolve) => (drafted = resolve))
const written = store.write(() => {
  for (let at = 0; at < 5000; at++) store.put(['key', at], at)
  drafted()
})
await started
// Time for lmdb's thread to take its lock.
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100)
const other = new Store(dir)
await written
console.log(other.read(() => [...other.range(['key', 0], ['key', 5000])].length))
await Promise.all([store.close(), other.close()])
