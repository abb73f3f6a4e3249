import { parseJson } from '../avro/json-text.js'
import { BadRecord, WeirError } from '../base/errors.js'

export const MAX_ITEM_LENGTH = 32_000_000
export const MAX_NESTING = 10_000
/** Objects and arrays in one item. Each takes twenty times its text once it is parsed. */
export const MAX_PARTS = 2_000_000

const [TAB, LF, CR, SPACE, QUOTE, COMMA, COLON] = [0x09, 0x0a, 0x0d, 0x20, 0x22, 0x2c, 0x3a]
const [OPEN_ARRAY, BACKSLASH, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5c, 0x5d, 0x7b, 0x7d]
/** Files that were joined with `cat` have these between their lines. */
const BYTE_ORDER_MARK = 0xfeff
/** A value that is no longer cannot pass a limit. */
const SHORT_LINE = 2 * MAX_NESTING

/**
 * Cuts JSON Lines, an array or pretty-printed objects into items, a piece of input at a time.
 * A broken item ends where the next one plainly begins, so that each is reported by itself.
 */
export class JsonItems {
  line = 1
  /** Where the item in hand began, or 0 between items. */
  private itemLine = 0
  private arrayLine = 0
  private held = ''
  /** Open braces. An item that began with none is stray text, and ends with its line. */
  private depth = 0
  /** Open square brackets. */
  private lists = 0
  private parts = 0
  /** Why the item in hand will not be parsed. */
  private refusal: string | undefined
  private inString = false
  private escaped = false
  private previous = LF
  private lastToken = 0

  /** `read` gives the item's value, or throws a `BadRecord`. */
  constructor(private readonly found: (read: () => unknown, line: number) => void) {}

  push(text: string): void {
    let start = 0
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at)
      const { previous } = this
      this.previous = code
      if (code === LF || code === CR) {
        if (this.itemLine && (this.inString || this.depth === 0)) this.finish(text.slice(start, at))
        if (code === CR || previous !== CR) this.line++
      } else if (this.inString) {
        if (this.escaped) this.escaped = false
        else if (code === QUOTE) this.inString = false
        else if (code === BACKSLASH) this.escaped = true
      } else if (code === SPACE || code === TAB) {
        continue
      } else if (!this.itemLine) {
        const end = code === OPEN_OBJECT && previous === LF ? this.takeLine(text, at) : at
        if (end > at) at = end - 1
        else if (this.begins(code)) start = at
      } else if (this.depth > 0) {
        if (code === QUOTE) this.inString = true
        else if (code === CLOSE_OBJECT && --this.depth === 0) this.finish(text.slice(start, at + 1))
        else if (code === CLOSE_ARRAY) this.lists--
        else if (code === OPEN_OBJECT && (previous === LF || previous === CR) && !this.expectsValue()) {
          this.finish(text.slice(start, at))
          this.begins(code)
          start = at
        } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) this.descend(code)
        this.lastToken = code
      }
    }
    if (this.itemLine) this.held += text.slice(start)
    this.checkLength(this.held)
  }

  end(): void {
    if (this.itemLine) this.finish('')
    if (this.arrayLine) {
      throw new WeirError(
        `The array that starts on line ${this.arrayLine} has no end. Was the input cut short?`,
      )
    }
  }

  /** The quick way for JSON Lines: a line that parses needs no look at its characters. Returns where to go on. */
  private takeLine(text: string, at: number): number {
    let end = text.indexOf('\n', at)
    if (end < 0 || end - at > SHORT_LINE) return at
    if (text.charCodeAt(end - 1) === CR) end--
    if (text.charCodeAt(end - 1) === COMMA) end--
    const line = text.slice(at, end)
    if (!line.endsWith('}') || line.includes('\r')) return at
    let value: unknown
    try {
      value = parseJson(line)
    } catch {
      return at
    }
    this.found(() => value, this.line)
    return end
  }

  private expectsValue(): boolean {
    const { lastToken } = this
    return lastToken === COLON || lastToken === OPEN_ARRAY || (lastToken === COMMA && this.lists > 0)
  }

  private descend(code: number): void {
    if (code === OPEN_OBJECT) this.depth++
    else this.lists++
    if (this.depth + this.lists > MAX_NESTING)
      this.refusal = `it passes the limit of ${MAX_NESTING} levels of nesting`
    else if (++this.parts > MAX_PARTS)
      this.refusal ??= `it passes the limit of ${MAX_PARTS} objects and arrays`
  }

  private checkLength(text: string): void {
    if (text.length <= MAX_ITEM_LENGTH) return
    throw new WeirError(
      `The value that starts on line ${this.itemLine} is longer than the limit of ${MAX_ITEM_LENGTH} characters.`,
    )
  }

  /** Takes a character between items, and says whether it begins one. */
  private begins(code: number): boolean {
    if (code === OPEN_ARRAY && !this.arrayLine) this.arrayLine = this.line
    else if (code === CLOSE_ARRAY && this.arrayLine) this.arrayLine = 0
    else if (code !== COMMA && code !== BYTE_ORDER_MARK) {
      this.itemLine = this.line
      this.depth = code === OPEN_OBJECT ? 1 : 0
      this.lastToken = code
      this.lists = this.parts = 0
      this.refusal = this.depth === 0 ? 'not a JSON object' : undefined
    }
    return this.itemLine > 0
  }

  private finish(rest: string): void {
    const { itemLine, refusal } = this
    const text = this.held + rest
    this.checkLength(text)
    this.held = ''
    this.itemLine = 0
    this.inString = this.escaped = false
    this.found(() => {
      if (refusal) throw new BadRecord(refusal)
      return parseJson(text)
    }, itemLine)
  }
}
