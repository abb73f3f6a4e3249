import { DeadLetters } from '../../admin/dead-letters.js'
import { openHistory, type JobHistory } from '../../admin/job-history.js'
import { pause, resume } from '../../admin/pause.js'
import { finishInterrupted, rewind } from '../../admin/rewind.js'
import { WeirError } from '../../base/errors.js'
import { log } from '../../base/log.js'
import type { Actions } from '../contract.js'
import type { Args } from './messages.js'
import { letterFilter, type Handlers } from './reads.js'
import { required, whole, type Session } from './session.js'

/** The page follows a rewind in the job's status. */
const unreported = (): void => {}

export const actions: Handlers<Actions> = {
  pause: (session, args) => change(session, args, 'pausing', pause).then(() => null),
  resume: (session, args) => change(session, args, 'resuming', resume).then(() => null),
  redrive: (session, args) => settle(session, args, 'redrive'),
  drop: (session, args) => settle(session, args, 'drop'),

  async rewind(session, args) {
    const id = required(args, 'plan')
    const plan = session.plans.get(id)
    if (plan?.group !== session.target(args).group) {
      throw new WeirError(
        "Nothing was changed: this plan has been used or has expired, or the project's files have changed " +
          'since it was made. Show the plan again.',
      )
    }
    if (plan.sends && args.resend !== 'true' && args.resend !== 'false')
      throw new WeirError('Nothing was changed. Choose whether effects and events are sent again.')
    session.plans.delete(id)
    const resend = plan.sends ? args.resend === 'true' : undefined
    const snapshot = await change(session, args, 'rewinding', async (history) =>
      rewind(await session.services(), history, plan.request, resend, unreported),
    )
    return { snapshot }
  },

  finishRewind: (session, args) =>
    change(session, args, 'finishing the rewind of', (history) =>
      finishInterrupted(history, unreported),
    ).then(() => null),
}

/** `until` is required, so that it takes no letter that came after those which were shown. */
async function settle(session: Session, args: Args, action: 'redrive' | 'drop'): Promise<number> {
  const { channels } = session.project
  const filter = { ...letterFilter(args), channels, until: whole('until', args.until ?? '') }
  const doing = `${action === 'drop' ? 'dropping' : 'redriving'} dead letters of`
  return change(session, args, doing, async ({ group }) => {
    const letters = await DeadLetters.open(await session.services(), group)
    return letters![action](filter)
  })
}

async function change<T>(
  session: Session,
  args: Args,
  doing: string,
  work: (history: JobHistory) => Promise<T>,
): Promise<T> {
  const { group } = session.target(args)
  const history = await openHistory((await session.services()).engine, group)
  log.info(`${doing} ${group}`)
  return work(history).finally(() => session.changed())
}
