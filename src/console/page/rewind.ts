import type { JobNode, Plan, Target } from '../contract.js'
import { act, read } from './api.js'
import { command, confirmed } from './commands.js'
import { h, patch, type Child } from './dom.js'
import { time, titleOf } from './format.js'
import { go, jobHref, redraw, type Visit } from './links.js'
import { live } from './live.js'
import { card, field, folded, link, loaded, notice, prose, queryForm } from './widgets.js'

const SHORTCUTS = { start: 'The start', '1h': 'An hour ago', '1d': 'A day ago' }

export function rewindTab(target: Target, visit: Visit, { file }: JobNode): Child {
  const {
    query: { to, skipMissing },
    signal,
  } = visit
  const choice = (to: string, text: string): Child => link(jobHref(target, 'rewind', { to }), text, 'button')
  const snapshots = h('div', { class: 'buttons' })
  // A job that has none to show can still be planned for, and the plan says what is wrong.
  read('snapshots', target, signal).then(
    (found) =>
      patch(
        snapshots,
        found
          .filter(({ missing }) => missing.length === 0)
          .reverse()
          .map(({ name, mark }) => choice(name, `${name} (${time(mark)})`)),
      ),
    () => {},
  )
  const skipping = h('input', {
    type: 'checkbox',
    name: 'skipMissing',
    value: 'true',
    checked: skipMissing === 'true',
  })
  const plan = async (): Promise<Child> =>
    planCard(target, file, await read('plan', { ...target, to: to!, skipMissing }, signal))
  return [
    interruption(target, signal),
    card(
      'Take offsets and state back together',
      queryForm(
        { region: target.region },
        'Show the plan',
        field('Go back to', 'to', visit, {
          placeholder: 'start, 2h, 2027-01-31 14:30 or a snapshot',
          required: '',
          size: '40',
        }),
        h('label', { class: 'choice' }, skipping, 'Skip input that has expired'),
      ),
      h(
        'div',
        { class: 'buttons' },
        Object.entries(SHORTCUTS).map(([to, text]) => choice(to, text)),
        snapshots,
      ),
      !to && h('p', { class: 'muted' }, 'Nothing changes until you confirm the plan.'),
    ),
    to && loaded(signal, 'Working out the plan…', plan),
  ]
}

function interruption(target: Target, signal: AbortSignal): Child {
  const finish = command('Finish it', '', async () => {
    await act('finishRewind', target)
    redraw()
    return `Finished the rewind of ${titleOf(target)}.`
  })
  const box = notice(
    'warn',
    h('span', {}, 'A rewind was interrupted, and the job cannot run until it is finished.'),
    finish,
  )
  live.watch(signal, () => (box.hidden = !live.statusOf(target)?.rewind?.interrupted))
  return box
}

function planCard(target: Target, file: string, { id, lines, senders }: Plan): Child {
  const option = (value: boolean, text: string): Child =>
    h(
      'label',
      { class: 'choice' },
      h('input', { type: 'radio', name: 'resend', value: String(value), required: true }),
      text,
    )
  const sending = h(
    'form',
    { hidden: senders.length === 0 },
    senders.length > 0 &&
      h(
        'fieldset',
        {},
        h('legend', {}, `For the records that are reread: ${senders.join('; ')}`),
        option(false, 'Do not send them again'),
        option(true, 'Send them again'),
      ),
  )
  const rewind = command('Rewind…', 'danger solid', async () => {
    if (!sending.reportValidity()) return
    const resend = (new FormData(sending).get('resend') as string | null) ?? undefined
    const sends = resend && ` Its effects and events are ${resend === 'true' ? '' : 'not '}sent again.`
    if (!(await confirmed(`Rewind ${titleOf(target)}?`, [lines[0], sends], 'Rewind'))) return
    // Its status shows the progress.
    go(jobHref(target))
    const { snapshot } = await act('rewind', { ...target, plan: id, resend })
    const undo = link(jobHref(target, 'rewind', { to: snapshot }), snapshot)
    return [
      `Rewound ${titleOf(target)}. It rereads its input as it runs. To undo this, rewind to `,
      undo,
      '.',
    ]
  })
  const deployed = `The job rereads with the code that its runners have. If you changed \`${file}\`, restart them first.`
  return card(
    'The plan',
    h('div', { class: 'plan' }, outlined(lines)),
    sending,
    notice('busy', h('span', {}, prose(deployed))),
    h('div', {}, rewind),
  )
}

/** The command's lines, with those of partitions folded under their topic. */
function outlined(lines: readonly string[]): Child {
  const isDeep = (line: string | undefined): boolean => line?.startsWith('    ') ?? false
  return lines.map((line, at) => {
    if (!line.startsWith(' ')) return h(at === 0 ? 'p' : 'h3', {}, line)
    if (isDeep(line)) return null
    let end = at + 1
    while (isDeep(lines[end])) end++
    return end > at + 1
      ? folded(line.trim(), h('pre', {}, lines.slice(at + 1, end).join('\n')))
      : h('p', {}, line.trim())
  })
}
