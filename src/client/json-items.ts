import { WeirError } from '../base/errors.js'

export const MAX_ITEM_LENGTH = 32_000_000

const [TAB, LF, CR, SPACE, QUOTE, COMMA, COLON] = [0x09, 0x0a, 0x0d, 0x20, 0x22, 0x2c, 0x3a]
const [OPEN_ARRAY, BACKSLASH, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5c, 0x5d, 0x7b, 0x7d]
/** Files that were joined with `cat` have these between their lines. */
const BYTE_ORDER_MARK = 0xfeff

/**
 * Cuts JSON Lines, an array or pretty-printed objects into the text of each item, a piece of input at a time.
 * It parses nothing. A broken item ends where the next one plainly begins, so that each is reported by itself.
 */
export class JsonItems {
  private line = 1
  /** Where the item in hand began, or 0 between items. */
  private itemLine = 0
  private arrayLine = 0
  private held = ''
  /** Open braces. An item that began with none is stray text, and ends with its line. */
  private depth = 0
  private inString = false
  private escaped = false
  private previous = LF
  private lastToken = 0

  constructor(private readonly found: (text: string, line: number) => void) {}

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
        if (this.begins(code)) start = at
      } else if (this.depth > 0) {
        if (code === QUOTE) this.inString = true
        else if (code === CLOSE_OBJECT && --this.depth === 0) this.finish(text.slice(start, at + 1))
        else if (code === OPEN_OBJECT) {
          const unindented = previous === LF || previous === CR
          if (unindented && this.lastToken !== COLON && this.lastToken !== OPEN_ARRAY) {
            this.finish(text.slice(start, at))
            this.begins(code)
            start = at
          } else this.depth++
        }
        this.lastToken = code
      }
    }
    if (this.itemLine) this.held += text.slice(start)
    if (this.held.length > MAX_ITEM_LENGTH) {
      throw new WeirError(
        `The value that starts on line ${this.itemLine} is longer than the limit of ${MAX_ITEM_LENGTH} characters.`,
      )
    }
  }

  end(): void {
    if (this.itemLine) this.finish('')
    if (this.arrayLine) {
      throw new WeirError(
        `The array that starts on line ${this.arrayLine} has no end. Was the input cut short?`,
      )
    }
  }

  /** Takes a character between items, and says whether it begins one. */
  private begins(code: number): boolean {
    if (code === OPEN_ARRAY && !this.arrayLine) this.arrayLine = this.line
    else if (code === CLOSE_ARRAY && this.arrayLine) this.arrayLine = 0
    else if (code !== COMMA && code !== BYTE_ORDER_MARK) {
      this.itemLine = this.line
      this.depth = code === OPEN_OBJECT ? 1 : 0
      this.lastToken = code
    }
    return this.itemLine > 0
  }

  private finish(rest: string): void {
    const { held, itemLine } = this
    this.held = ''
    this.itemLine = 0
    this.inString = this.escaped = false
    this.found(held + rest, itemLine)
  }
}
