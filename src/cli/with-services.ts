import { openServices, type Services } from '../project/services.js'
import type { Settings } from '../project/settings.js'
import { ignoreClosedOutput } from './output.js'
import { withProgress } from './progress.js'

/** Runs a command's work and closes the services after it. Losing its reader ends the work quietly. */
export async function withServices(
  settings: Settings,
  work: (services: Services) => Promise<void>,
): Promise<void> {
  const services = await openServices(settings)
  try {
    await withProgress(() => work(services)).catch(ignoreClosedOutput)
  } finally {
    await services.close()
  }
}
