// Preloaded into a command or a runner. Kills it just before the nth transaction of a rewind, as DIE_AT says:
// the first is the decision, if it makes one, and each task then takes two.
import Module from 'node:module'

let left = Number(process.env.DIE_AT)

globalThis.dieIn = ({ prototype }) => {
  const { commit } = prototype
  prototype.commit = function (asMember, ...rest) {
    if (asMember && --left === 0) process.kill(process.pid, 'SIGKILL')
    return commit.call(this, asMember, ...rest)
  }
}

// The bundle does not export these classes, so the chunk that defines one hands it over.
const { _compile } = Module.prototype
Module.prototype._compile = function (code, ...rest) {
  const defined = ['ControlWriter', 'TaskTail'].filter((name) => code.includes(`var ${name} = class`))
  return _compile.call(this, code + defined.map((name) => `\n;dieIn(${name})`).join(''), ...rest)
}
