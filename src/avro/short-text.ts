// A native call costs more than gathering short ASCII text by hand, and one function for each length, with no
// loop, is a third faster again.

export const LONGEST_SHORT_TEXT = 48

type Gather = (bytes: Buffer, at: number) => string | undefined

const byLength: (Gather | undefined)[] = Array.from({ length: LONGEST_SHORT_TEXT + 1 }, () => undefined)
byLength[0] = () => ''

/** Undefined if the bytes are not all ASCII. */
export function shortText(bytes: Buffer, start: number, length: number): string | undefined {
  return (byLength[length] ??= compile(length))(bytes, start)
}

function compile(length: number): Gather {
  const codes = Array.from({ length }, (_, index) => `c${index}`)
  const body = `
    const ${codes.map((code, index) => `${code} = bytes[at + ${index}]`).join()}
    return (${codes.join('|')}) < 0x80 ? String.fromCharCode(${codes.join()}) : undefined`
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- made from a number alone
  return new Function('bytes', 'at', body) as Gather
}
