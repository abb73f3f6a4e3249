import { resolve } from 'node:path'
import { log } from '../base/log.js'
import { writeTypes } from '../codecs/typegen/index.js'

/** Brings `schemas/index.ts` up to date, so that no job runs on a schema that has since been edited. */
export function refreshTypes(): void {
  if (writeTypes(resolve('schemas'))) log.info('wrote schemas/index.ts')
}
