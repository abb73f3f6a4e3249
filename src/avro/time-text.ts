import { misfit } from '../values/misfit.js'
import { narrowLong } from '../values/plain.js'

// Groups go by position, which is much faster than by name. A form that lacks a part has empty groups for it.
const DATE = String.raw`(\d{4}-\d\d-\d\d)`
const TIME = String.raw`([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?`
const ZONE = String.raw` ?(?:Z|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)`

const form = (pattern: string, expected: string) => ({ pattern: new RegExp(`^${pattern}$`, 'i'), expected })

const FORMS = {
  date: form(DATE, `a date such as '2026-01-31'`),
  time: form(`()${TIME}`, `a time such as '18:30:00'`),
  local: form(`${DATE}[T ]${TIME}`, `a time with no zone, such as '2026-01-31T18:30:00'`),
  timestamp: form(
    `${DATE}[T ]${TIME}${ZONE}`,
    `a time with its zone, such as '2026-01-31T18:30:00Z' (without one it is ambiguous)`,
  ),
}

/** Neighbouring records mostly share their date. */
let last = { date: '', days: 0 }

/** ISO 8601 text as a number in the unit of a logical type. Digits finer than the unit are dropped. */
export function parseTime(kind: string, text: string, path: readonly string[]): number | bigint {
  const { pattern, expected } = kind.startsWith('timestamp')
    ? FORMS.timestamp
    : FORMS[kind.split('-')[0] as keyof typeof FORMS]
  const parts = pattern.exec(text.trim())
  const days = parts ? daysOf(parts[1]!) : NaN
  if (Number.isNaN(days)) throw misfit(path, `a number or ${expected}`, text)
  if (kind === 'date') return days

  const [, , h, m, s = '0', fraction = '', sign, zoneH = '0', zoneM = '0'] = parts!
  const offset = (sign === '-' ? -1 : 1) * (Number(zoneH) * 60 + Number(zoneM))
  const seconds = days * 86_400 + (Number(h) * 60 + Number(m) - offset) * 60 + Number(s)
  const digits = kind.endsWith('millis') ? 3 : kind.endsWith('micros') ? 6 : 9
  const rest = Number(fraction.slice(0, digits).padEnd(digits, '0'))
  // Milliseconds of a four-digit year are always safe.
  if (digits === 3) return seconds * 1000 + rest
  return narrowLong(BigInt(seconds) * 10n ** BigInt(digits) + BigInt(rest))
}

/** Since 1970, or NaN if there is no such date. */
function daysOf(date: string): number {
  if (date === '') return 0
  if (date !== last.date) {
    const midnight = new Date(date)
    // Date reads February 30 as a day in March.
    const exists = midnight.getUTCDate() === Number(date.slice(8))
    last = { date, days: exists ? midnight.getTime() / 86_400_000 : NaN }
  }
  return last.days
}
