import type { OperatorFunction } from 'rxjs'
import { WeirError } from '../base/errors.js'
import { checkFunction } from '../base/options.js'
import { builderFor } from './operator.js'

/** Sends each message down every one of the pipelines, and emits what they do. A failure in one undoes all. */
export function branch<In, Outs extends readonly unknown[]>(
  ...pipelines: { [At in keyof Outs]: OperatorFunction<In, Outs[At]> }
): OperatorFunction<In, Outs[number]> {
  if (pipelines.length === 0)
    throw new WeirError('branch() needs pipelines, as in branch((s) => s.pipe(…), …).')
  for (const pipeline of pipelines) checkFunction('Each argument of branch()', pipeline)
  return (source) => builderFor('branch').fork(source, pipelines)
}
