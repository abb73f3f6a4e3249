// The entry of a worker thread. An import would wait for other threads to read each of two hundred files.
// eslint-disable-next-line @typescript-eslint/no-require-imports
require('./worker-main.js')
