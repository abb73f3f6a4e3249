import { isWeirFrame } from '../../base/stack.js'

const RXJS_FILE =
  /[\\/]rxjs[\\/]dist[\\/]\w+[\\/]internal[\\/](?:(operators|observable|scheduled)[\\/])?(.+)\.js$/

export interface Frame {
  readonly owner: 'rxjs' | 'weir' | 'user'
  /** The RxJS operator or creation function whose file it is in. */
  readonly operator: string | undefined
  readonly functionName: string | null
  readonly isSubscribe: boolean
}

/** The whole stack above `callee`, innermost first. It is V8's own account, which no source map has rewritten. */
export function framesAbove(callee: (...args: never[]) => unknown): Frame[] {
  // eslint-disable-next-line @typescript-eslint/unbound-method
  const { stackTraceLimit, prepareStackTrace } = Error
  const holder: { stack?: unknown } = {}
  try {
    Error.stackTraceLimit = Infinity
    Error.prepareStackTrace = (_, sites) => sites
    Error.captureStackTrace(holder, callee)
    return Array.isArray(holder.stack) ? (holder.stack as NodeJS.CallSite[]).map(frameOf) : []
  } finally {
    Object.assign(Error, { stackTraceLimit, prepareStackTrace })
  }
}

function frameOf(site: NodeJS.CallSite): Frame {
  const file = site.getFileName() ?? ''
  const rxjs = RXJS_FILE.exec(file)
  const functionName = site.getFunctionName()
  return {
    owner: rxjs ? 'rxjs' : isWeirFrame(file) ? 'weir' : 'user',
    operator: rxjs?.[1] && rxjs[2] !== 'OperatorSubscriber' ? rxjs[2] : undefined,
    functionName,
    isSubscribe: site.getMethodName() === 'subscribe',
  }
}
