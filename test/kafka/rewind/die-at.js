// Preloaded into a command or a runner. Kills it just before the nth transaction of a rewind, as DIE_AT says:
// the first is the decision, if it makes one, and each task then takes two.
import { TaskTail } from '../../../dist/rewind/task-tail.js'
import { ControlWriter } from '../../../dist/history/control.js'

let left = Number(process.env.DIE_AT)

for (const { prototype } of [ControlWriter, TaskTail]) {
  const { commit } = prototype
  prototype.commit = function (asMember, ...rest) {
    if (asMember && --left === 0) process.kill(process.pid, 'SIGKILL')
    return commit.call(this, asMember, ...rest)
  }
}
