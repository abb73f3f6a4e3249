import { randomUUID } from 'node:crypto'
import { openHistory } from '../../admin/job-history.js'
import type { LetterFilter } from '../../admin/letter.js'
import { LetterPages } from '../../admin/letter-pages.js'
import { ParkedMessages } from '../../admin/parked.js'
import { interruptedRewind, planRewind, targetOf } from '../../admin/rewind.js'
import { describePlan } from '../../admin/rewind-text.js'
import { listSnapshots } from '../../admin/snapshots.js'
import { TablePages } from '../../admin/table-pages.js'
import { explainKey } from '../../admin/why.js'
import { WeirError } from '../../base/errors.js'
import { isSagaTable, type SagaRow } from '../../connectors/saga/table.js'
import { checkedKey } from '../../declarations/keys.js'
import { outputsOf } from '../../runtime/topology.js'
import type { Reads } from '../contract.js'
import type { Args } from './messages.js'
import { required, whole, type Session } from './session.js'
import { outlineOf, shownLetter, shownRow, shownWhy } from './shown.js'

const PAGE_SIZE = 50
const PLAN_KEPT_MS = 10 * 60_000

export type Handlers<Calls extends Record<keyof Calls, (args: never) => unknown>> = {
  [Name in keyof Calls]: (
    session: Session,
    args: Args,
    signal: AbortSignal,
  ) => Promise<ReturnType<Calls[Name]>>
}

const outlines = new WeakMap<Session, ReturnType<Reads['outline']>>()

export const reads: Handlers<Reads> = {
  outline(session) {
    if (!outlines.has(session)) outlines.set(session, outlineOf(session))
    return Promise.resolve(outlines.get(session)!)
  },

  status: (session) => session.status(),

  async why(session, args, signal) {
    const { job, group } = session.target(args)
    const key = checkedKey('The key', args.key ?? '')
    return shownWhy(job.name, key, await explainKey(await session.reading(signal), job, group, key))
  },

  async parked(session, args, signal) {
    const { job, group } = session.target(args)
    const asked = whole('skip', args.skip ?? '0')
    const { engine } = await session.reading(signal)
    const all = await session.reader(`parked ${group}`, () => new ParkedMessages(job, group)).list(engine)
    const skip = Math.min(asked, Math.max(Math.ceil(all.length / PAGE_SIZE) - 1, 0) * PAGE_SIZE)
    return { items: all.slice(skip, skip + PAGE_SIZE), skip, limit: PAGE_SIZE, total: all.length }
  },

  async letters(session, args, signal) {
    const { group } = session.target(args)
    const skip = whole('skip', args.skip ?? '0')
    const { letters, ...place } = await session
      .reader(`letters ${group}`, () => new LetterPages(group, session.project.channels))
      .page(await session.reading(signal), letterFilter(args), skip, PAGE_SIZE)
    return { ...place, items: letters.map(shownLetter), limit: PAGE_SIZE }
  },

  async rows(session, args, signal) {
    const { project } = session
    const table = project.channel(required(args, 'table'))
    if (table.kind !== 'table') throw new WeirError(`${table.name} is a topic, and only a table has rows.`)
    const { engine, codecs } = await session.reading(signal)
    const statusOf = isSagaTable(table) ? (row: unknown) => (row as SagaRow | undefined)?.status : undefined
    const query = { prefix: args.prefix ?? '', after: args.after ?? '', group: args.status, limit: PAGE_SIZE }
    const page = await session
      .reader(
        `rows ${table.name}`,
        () => new TablePages(codecs, table, project.settings.memoryBytes, statusOf),
      )
      .page(engine, query)
    return { ...page, rows: page.rows.map(shownRow) }
  },

  async snapshots(session, args, signal) {
    const { group } = session.target(args)
    return listSnapshots(await openHistory((await session.reading(signal)).engine, group))
  },

  async plan(session, args, signal) {
    const { job, group } = session.target(args)
    const to = required(args, 'to').trim()
    const request = { to, target: targetOf(to), skipMissing: args.skipMissing === 'true' }
    const history = await openHistory((await session.reading(signal)).engine, group)
    const interrupted = await interruptedRewind(history)
    if (interrupted !== undefined)
      throw new WeirError(`There can be no plan until the rewind to ${interrupted} is finished.`)
    const { senders } = outputsOf(job)
    const lines = describePlan(job.name, request, await planRewind(history, request), [], undefined)
    const id = randomUUID()
    session.plans.set(id, { group, request, sends: senders.length > 0 })
    setTimeout(() => session.plans.delete(id), PLAN_KEPT_MS)
    return { id, lines, senders }
  },
}

/** An empty key stands for the letters that have none. */
export function letterFilter({ key, error }: Args): LetterFilter {
  return { keys: key === undefined ? undefined : [key], error }
}
