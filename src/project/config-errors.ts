import { messageOf, WeirError } from '../base/errors.js'

/**
 * An error from loading the config file, without the parts that quote the file or a value, since either may hold
 * a password. It has no `cause`, which Node would print with its line of source.
 */
export function withoutSecrets(place: string, error: unknown): WeirError {
  const { name, path } = (error ?? {}) as NodeJS.ErrnoException
  let reason = messageOf(error).replace(/\nRequire stack:[^]*/, '')
  if (name === 'SyntaxError' || reason.startsWith('ParseError')) {
    place = place.replace(/(:\d+)?$/, (known) => /(:\d+):\d+\s*$/.exec(reason)?.[1] ?? known)
    if (!reason.includes('does not provide an export'))
      reason = 'Syntax error, in the file or in text that it parses.'
  } else if (name === 'ReferenceError' && !/^(require|module|exports|__\w+) /.test(reason)) {
    reason = 'A name is not defined. Check for a missing import, or text without quotes.'
  } else if (typeof path === 'string' && /-----|[\n{]|[\w+/=]{60}/.test(path)) {
    reason = "A file's contents were given where its path belongs."
  }
  return new WeirError(`${place}: ${reason.replace(/\.? Received [^]*/, '.')}`)
}

/** Unlike `badOption`, it does not show the value, which may be a secret. */
export function expect(holds: boolean, option: string, expected: string): void {
  if (!holds) throw new WeirError(`${option} must be ${expected}.`)
}
