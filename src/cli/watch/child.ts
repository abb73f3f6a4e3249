// The runner under `weir run --watch`. It stops when its channel to the watcher closes: that works on Windows,
// where a signal would kill it before it commits, and it leaves no runner behind if the watcher is killed.

function stop(): void {
  // With no listener yet, nothing has been read.
  if (!process.emit('SIGTERM', 'SIGTERM')) process.exit()
}

if (process.connected) process.once('disconnect', stop)
else stop()
void import('../main.js')
