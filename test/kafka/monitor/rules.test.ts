import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { ROOT } from '../../support/project.js'

const RULES = join(ROOT, 'deploy/prometheus-rules.yml')
const promtool = (...args) => execFileSync('promtool', args, { encoding: 'utf8', stdio: 'pipe' })

const series = (name, values, labels = '', instance = 'a') => ({
  series: `${name}{weir_job="orders",weir_region="eu",instance="${instance}",${labels}}`,
  values,
})
/** Both runners raise it from minute 2 to minute 12. */
const alarm = (name) =>
  ['a', 'b'].map((runner) => series('weir_alarm', '0 0 1x10 0x20', `alarm="${name}"`, runner))
const phase = (name, values) => [series('weir_job_phase', values, `phase="${name}"`)]

const CASES = [
  // The alert, its input, the minutes at which it is silent, and those at which it fires once.
  ['WeirLag', alarm('lag'), [1, 6, 14], [8]],
  ['WeirParkedTooLong', alarm('parked'), [1, 6, 14], [8]],
  ['WeirDeadLetters', alarm('deadLetters'), [1, 14], [2]],
  ['WeirRetentionNearlyOver', alarm('retention'), [1, 14], [2]],
  ['WeirJobFailed', phase('failed', '0 0 1x5'), [1], [2]],
  ['WeirJobStuck', phase('stuck', '0 0 1 0x20'), [1, 14], [2, 9]],
  ['WeirJobIsolated', [series('weir_job_isolated', '0 0 1 0')], [1, 3], [2]],
  [
    'WeirStatusUnknown',
    [
      series('weir_status_age_seconds', '0+60x20'),
      series('weir_status_age_seconds', '5x5 60+60x15', '', 'b'),
    ],
    [5],
    [10],
  ],
  [
    'WeirJobGone',
    [
      series('weir_status_age_seconds', '5 5 stale'),
      series('weir_status_age_seconds', '5x10 stale', '', 'b'),
    ],
    [9, 13],
    [18],
  ],
]

test('promtool accepts the rules, and each has a case here', () => {
  expect(promtool('check', 'rules', RULES)).toContain(`SUCCESS: ${CASES.length} rules found`)
})

test('each rule fires when it should, once for a job, and no other with it', () => {
  const firing = (minute, alerts) => ({
    expr: 'count by (alertname, weir_job, weir_region) (ALERTS{alertstate="firing"})',
    eval_time: `${minute}m`,
    exp_samples: alerts.map((name) => ({
      labels: `{alertname="${name}",weir_job="orders",weir_region="eu"}`,
      value: 1,
    })),
  })
  const tests = CASES.map(([name, input_series, silent, fires]) => ({
    name,
    interval: '1m',
    input_series,
    promql_expr_test: [
      ...silent.map((minute) => firing(minute, [])),
      ...fires.map((minute) => firing(minute, [name])),
    ],
  }))
  const folder = mkdtempSync(join(tmpdir(), 'weir-rules-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'tests.yml'), JSON.stringify({ rule_files: [RULES], tests }))
  expect(promtool('test', 'rules', join(folder, 'tests.yml'))).toContain('SUCCESS')
})
