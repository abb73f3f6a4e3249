import { WeirError } from '../base/errors.js'
import { Reader, type Deliver } from '../client/reader.js'
import { letterSource, sourceOf, type ShownRecord, type Source } from '../client/shown-record.js'
import { loadProject, type Project } from '../project/project.js'
import { printEach } from './output.js'
import { deadLetterJson, deadLetterLine, eventLine, jsonLine, rowLine } from './record-lines.js'
import { withServices } from './with-services.js'

interface View {
  readonly source: Source
  readonly isTable: boolean
  readonly line: (record: ShownRecord) => string
}

export async function read(name: string, options: { json?: boolean; follow?: boolean }): Promise<void> {
  const project = await loadProject()
  const { source, isTable, line } = viewOf(project, name, options.json ?? false)
  const deliver: Deliver = (records) => printEach(records, line)
  await withServices(project.settings, async (services) => {
    const reader = await Reader.open(services, source)
    await (isTable ? reader.rows(deliver) : reader.records(deliver))
    if (options.follow) await reader.follow(deliver)
  })
}

function viewOf(project: Project, name: string, json: boolean): View {
  const job = /^weir\.(.+)\.dlq$/.exec(name)?.[1]
  if (job === undefined || project.channels.some((channel) => channel.name === name)) {
    const channel = project.channel(name)
    const isTable = channel.kind === 'table'
    return { source: sourceOf(channel), isTable, line: json ? jsonLine : isTable ? rowLine : eventLine }
  }
  const jobs = project.jobs.map((file) => file.job.name)
  // A job that runs once for each region has the region after its name.
  if (!jobs.some((known) => `${job}.`.startsWith(`${known}.`))) {
    throw new WeirError(
      `There is no job "${job}", so no ${name}. The jobs are: ${jobs.join(', ') || 'none'}.`,
    )
  }
  const source = letterSource(name, project.channels)
  return { source, isTable: false, line: json ? deadLetterJson : deadLetterLine }
}
