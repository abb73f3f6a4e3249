import { badOption, parseDuration } from './options.js'

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:[.,](\d{1,9}))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i
const EXPECTED = 'a duration back from now such as 2h, or a time such as 2027-01-31 or 2027-01-31T14:30:00Z'

/** A moment as a person types it, in milliseconds since 1970. A date or time without a zone is local. */
export function parseTime(where: string, text: string, now = Date.now()): number {
  const match = ISO.exec(text.trim())
  if (!match) {
    try {
      return now - parseDuration(where, text)
    } catch {
      throw badOption(where, EXPECTED, text)
    }
  }
  const [, date, minutes = '00:00', seconds = ':00', fraction = '', zone = ''] = match
  const clock = `${date}T${minutes}${seconds}.${fraction.padEnd(3, '0').slice(0, 3)}`
  const offset = zone.toUpperCase().replace(/^([+-]\d\d):?(\d\d)?$/, (_, h, m = '00') => `${h}:${m}`)
  const time = Date.parse(clock + offset)
  // `Date.parse` takes 30 February for a day in March.
  if (Number.isNaN(time) || new Date(`${clock}Z`).toJSON() !== `${clock}Z`) {
    throw badOption(where, 'a date and time that exist', text)
  }
  return time
}

/** In full, in the local zone: `2027-01-31 14:30:00.000 +01:00`. */
export function formatTime(time: number): string {
  const minutes = -new Date(time).getTimezoneOffset()
  const clock = new Date(time + minutes * 60_000).toISOString().slice(0, -1).replace('T', ' ')
  return `${clock} ${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`
}
