import { isUtf8 } from 'node:buffer'

// A native call costs more than gathering short ASCII text by hand, and one function for each length, with no
// loop, is a third faster again.
const LONGEST_SHORT_TEXT = 48

/** Gives undefined if the bytes are not all ASCII. */
type Gather = (bytes: Buffer, at: number) => string | undefined

const byLength = Array.from({ length: LONGEST_SHORT_TEXT + 1 }, (): Gather | undefined => undefined)
byLength[0] = () => ''

/** The text in a range of bytes, or undefined if it is not UTF-8. */
export function textAt(bytes: Buffer, start: number, end: number): string | undefined {
  const length = end - start
  const ascii =
    length <= LONGEST_SHORT_TEXT ? (byLength[length] ??= gatherer(length))(bytes, start) : undefined
  return ascii ?? utf8At(bytes, start, end)
}

function utf8At(bytes: Buffer, start: number, end: number): string | undefined {
  const text = bytes.toString('utf8', start, end)
  return text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end)) ? undefined : text
}

function gatherer(length: number): Gather {
  const codes = Array.from({ length }, (_, index) => `c${index}`)
  const body = `
    const ${codes.map((code, index) => `${code} = bytes[at + ${index}]`).join()}
    return (${codes.join('|')}) < 0x80 ? String.fromCharCode(${codes.join()}) : undefined`
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- made from a number alone
  return new Function('bytes', 'at', body) as Gather
}
