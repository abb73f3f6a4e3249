import type { Fact, Target, Why } from '../contract.js'
import { read } from './api.js'
import { h, show, type Child } from './dom.js'
import { counted, number, place, time, titleOf } from './format.js'
import { letterOf, settleButtons } from './letters.js'
import { jobHref, redraw, type Visit } from './links.js'
import { live, targetOf } from './live.js'
import {
  badge,
  card,
  contentOf,
  empty,
  field,
  folded,
  link,
  loaded,
  notice,
  prose,
  queryForm,
  waiting,
} from './widgets.js'

/** Each one reads a partition of a job's state. */
const JOBS_AT_ONCE = 3
const MOST_LETTERS = 10
const HINT =
  'Give a whole key, such as an order’s id, to see its row, what it waits for and its dead letters.'

export function keyTab(target: Target, visit: Visit): Child {
  const { key } = visit.query
  const explain = async (): Promise<Child> =>
    explanation(target, key!, await read('why', { ...target, key: key! }, visit.signal))
  return [
    card(null, queryForm({ region: target.region }, 'Explain', field('Key', 'key', visit))),
    key
      ? loaded(visit.signal, 'Reading the state of its task…', explain)
      : card(null, empty('Why is a key stuck?', HINT)),
  ]
}

/** Asks every job that has run. Those in which the key is stuck come first. */
export function searchView({ query: { key }, signal }: Visit): Child {
  if (!key) return [h('h1', {}, 'Search by key'), card(null, empty('Why is a key stuck?', HINT))]
  const box = (): HTMLElement => h('div', { class: 'stack' })
  const [stuck, others, progress] = [box(), box(), box()]

  async function search(targets: Target[]): Promise<void> {
    const { length } = targets
    const strangers: string[] = []
    let done = 0
    const ask = async (target: Target): Promise<void> => {
      const why = await read('why', { ...target, key: key! }, signal)
      if (why.facts.length + why.letterCount === 0) strangers.push(titleOf(target))
      else (isStuck(why) ? stuck : others).append(explanation(target, key!, why))
    }
    const work = async (): Promise<void> => {
      for (let target; !signal.aborted && (target = targets.shift()); done++) {
        show(progress, waiting(`Asked ${done} of ${counted(length, 'job')}…`))
        const title = titleOf(target)
        await ask(target).catch(({ message }: Error) =>
          others.append(notice('bad', h('span', {}, `${title}: `, prose(message)))),
        )
      }
    }
    await Promise.all(Array.from({ length: JOBS_AT_ONCE }, work))
    const advice =
      'A key must match exactly. A job that lags may not have read it yet, and one that has never run is not asked.'
    show(
      progress,
      strangers.length === length
        ? card(null, empty('No job holds anything for this key', advice))
        : strangers.length > 0 && h('p', { class: 'muted' }, `Nothing in ${strangers.sort().join(', ')}.`),
    )
  }

  let started = false
  show(progress, waiting('Asking the cluster…'))
  live.watch(signal, () => {
    if (started) return
    if (!live.statuses)
      return (
        live.problem &&
        show(
          progress,
          card(null, empty('No answer yet', 'The search starts as soon as the cluster answers.')),
        )
      )
    started = true
    void search(live.statuses.filter(({ state }) => state !== 'never run').map(targetOf))
  })
  const again = h('button', { id: 'again', class: 'push', click: redraw }, 'Look again')
  return [
    h('div', { class: 'heading' }, h('h1', {}, 'Key ', h('bdi', {}, key)), again),
    stuck,
    others,
    progress,
  ]
}

function isStuck({ facts, letterCount }: Why): boolean {
  return letterCount > 0 || facts.some(({ waiting }) => waiting)
}

function explanation(target: Target, key: string, why: Why): HTMLElement {
  const { summary, facts, moreFacts, letters, letterCount } = why
  const stopped = live.statusOf(target)?.problems.find(({ kind }) => kind === 'stopped')
  const steps = [...new Set(facts.map(({ step }) => step))]
  const part = (title: string, ...children: Child[]): Child =>
    h('div', { class: 'step' }, h('h3', {}, title), h('div', { class: 'stack' }, children))
  return card(
    [
      link(jobHref(target), titleOf(target)),
      isStuck(why) && badge(letterCount > 0 ? 'bad' : 'warn', letterCount > 0 ? 'dead-lettered' : 'waiting'),
    ],
    h('p', {}, summary.join(' ')),
    stopped && notice('warn', h('span', {}, prose(stopped.text))),
    letterCount > 0 &&
      part(
        'Dead letters',
        letters
          .slice(0, MOST_LETTERS)
          .map((letter) =>
            h(
              'div',
              { class: 'fact bad' },
              h(
                'p',
                { class: 'muted' },
                `Given up at ${time(letter.timestamp)}, at the step "${letter.step}"`,
              ),
              letterOf(letter),
            ),
          ),
        letterCount > MOST_LETTERS &&
          link(jobHref(target, 'dead-letters', { key }), `Show all ${number(letterCount)}`),
      ),
    steps.map((step) => part(step, facts.filter((fact) => fact.step === step).map(factOf))),
    moreFacts > 0 &&
      h('p', { class: 'muted' }, prose(`\`weir why --json\` shows ${number(moreFacts)} more.`)),
    h(
      'div',
      { class: 'buttons ways' },
      h('p', { class: 'muted' }, adviceFor(why)),
      letterCount > 0 && settleButtons({ ...target, key }, ''),
      link(jobHref(target, 'rewind'), 'Rewind…', 'button'),
    ),
  )
}

function adviceFor(why: Why): Child {
  if (why.letterCount > 0)
    return 'Fix the cause and deploy it. Then redrive these letters, or rewind if the fault also left wrong rows.'
  return isStuck(why)
    ? prose('It goes on by itself once what it waits for is there. `weir publish` can send a missing event.')
    : 'If this state is wrong, fix the job, deploy it and rewind.'
}

function factOf({ text, waiting, source, content }: Fact): Child {
  const shown = content && contentOf(content)
  return h(
    'div',
    { class: `fact ${waiting ? 'warn' : 'plain'}` },
    h('p', {}, text),
    source ? folded(place(source), shown) : shown,
  )
}
