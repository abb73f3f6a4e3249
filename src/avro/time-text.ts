import { misfit } from './explain.js'
import { narrowLong } from './scalars.js'

const DATE = String.raw`(?<date>\d{4}-\d\d-\d\d)`
const TIME = String.raw`(?<h>[01]\d|2[0-3]):(?<m>[0-5]\d)(?::(?<s>[0-5]\d)(?:[.,](?<fraction>\d+))?)?`
const ZONE = String.raw` ?(?:Z|UTC|(?<sign>[+-])(?<zoneH>[01]\d|2[0-3])(?::?(?<zoneM>[0-5]\d))?)`

const form = (pattern: string, expected: string) => ({ pattern: new RegExp(`^${pattern}$`, 'i'), expected })

const FORMS = {
  date: form(DATE, `a date such as '2026-01-31'`),
  time: form(TIME, `a time such as '18:30:00'`),
  local: form(`${DATE}[T ]${TIME}`, `a time with no zone, such as '2026-01-31T18:30:00'`),
  timestamp: form(
    `${DATE}[T ]${TIME}${ZONE}`,
    `a time with its zone, such as '2026-01-31T18:30:00Z' (without one it is ambiguous)`,
  ),
}

/** ISO 8601 text as a number in the unit of a logical type. Digits finer than the unit are dropped. */
export function parseTime(kind: string, text: string, path: readonly string[]): number | bigint {
  const { pattern, expected } = FORMS[kind.split('-')[0] as keyof typeof FORMS]
  const parts = pattern.exec(text.trim())?.groups
  const { date = '1970-01-01', h = 0, m = 0, s = 0, fraction = '', sign, zoneH = 0, zoneM = 0 } = parts ?? {}
  const midnight = new Date(date)
  // Date reads February 30 as a day in March.
  if (!parts || midnight.getUTCDate() !== Number(date.slice(8)))
    throw misfit(path, `a number or ${expected}`, text)
  if (kind === 'date') return midnight.getTime() / 86_400_000

  const offset = (sign === '-' ? -1 : 1) * (Number(zoneH) * 60 + Number(zoneM))
  const seconds = midnight.getTime() / 1000 + (Number(h) * 60 + Number(m) - offset) * 60 + Number(s)
  const digits = kind.endsWith('millis') ? 3 : kind.endsWith('micros') ? 6 : 9
  return narrowLong(
    BigInt(seconds) * 10n ** BigInt(digits) + BigInt(fraction.slice(0, digits).padEnd(digits, '0')),
  )
}
