import { setTimeout as sleep } from 'node:timers/promises'
import avsc from 'avsc'
import type { Input } from '../checker.js'
import { INPUT } from '../project/records.js'
import type { Stage } from './stage.js'

const inputType = avsc.Type.forSchema(INPUT)

/** Sends the input, a transaction at a time, and knows what became of each. */
export class Feed {
  readonly ledger = { acknowledged: 0, aborted: 0, unknown: 0 }
  /** The highest `n` that has been sent. */
  lastInput = 0
  private readonly prefix = Buffer.alloc(5)
  private schemas = 0
  private flowing: Promise<void> | undefined

  constructor(private readonly stage: Stage) {}

  /** From now on records name a schema that no runner has fetched. Its new field takes no bytes. */
  async changeSchema(): Promise<void> {
    const fields = [...INPUT.fields, { name: `added${this.schemas++}`, type: 'null', default: null }]
    const reply = await fetch(
      `${this.stage.services.registry.url}/subjects/${this.stage.prefix}input/versions`,
      {
        method: 'POST',
        headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
        body: JSON.stringify({ schema: JSON.stringify({ ...INPUT, fields }) }),
      },
    )
    if (!reply.ok) throw new Error(`The registry refused a schema: ${await reply.text()}`)
    this.prefix.writeInt32BE((await reply.json()).id, 1)
  }

  /** Resolves once they are committed, exactly once, or with `commit` false aborted. */
  async send(inputs: Input[], commit = true): Promise<void> {
    const { prefix, services } = this.stage
    const records = inputs.map((input): [string, string, string] => [
      prefix + input.topic,
      input.key,
      Buffer.concat([this.prefix, inputType.toBuffer(input)]).toString('base64'),
    ])
    for (const { n } of inputs) this.lastInput = Math.max(this.lastInput, n)
    while (records.length > 0) {
      const { outcome, landed, reason } = await services.witness.write(records, commit)
      this.ledger[outcome] += records.length
      if (reason) this.stage.log('input', `${outcome}${landed ? ', and landed' : ''}: ${reason}`)
      if (!commit || outcome === 'acknowledged' || landed) return
    }
  }

  /** Runs `step` at this interval, until `stop`. */
  flow(everyMs: number, step: () => Promise<void>): void {
    const flowing = (this.flowing = sleep(0).then(async () => {
      while (this.flowing === flowing) await Promise.all([step(), sleep(everyMs)])
    }))
    flowing.catch((error) => this.stage.find('harness', `The input failed: ${error}`))
  }

  async stop(): Promise<void> {
    const { flowing } = this
    this.flowing = undefined
    await flowing?.catch(() => {})
  }
}
