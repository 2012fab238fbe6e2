import type { HealthStatus } from '../delivery/health.ts'
import { healthOf } from '../health/health.ts'
import { parseSavedObjects } from '../manifest/manifests.ts'
import { describeId, idOf, type KubeObject, type ObjectId } from '../manifest/object.ts'
import { readText, shownPath } from './files.ts'
import type { OutputFlags } from './flags.ts'
import { print, printData, say, table } from './output.ts'

interface Judged {
  object: ObjectId
  /** Null for a kind that has no health. */
  status: HealthStatus | null
  message?: string
}

export async function health(paths: string[], flags: OutputFlags): Promise<void> {
  const objects = (await Promise.all(paths.map(readObjects))).flat()
  const results = objects.map((object): Judged => ({
    object: idOf(object),
    status: null,
    ...healthOf(object),
  }))
  if (!printData(results, flags.output)) printTable(results)
  if (results.some(({ status }) => status !== null && status !== 'Healthy')) process.exitCode = 1
}

async function readObjects(path: string): Promise<KubeObject[]> {
  return parseSavedObjects(await readText(path), shownPath(path))
}

function printTable(results: Judged[]): void {
  if (results.length === 0) return say('There are no objects in the list.')
  const rows = results.map(({ object, status, message }) => [describeId(object), status ?? '-', message])
  print(table([['OBJECT', 'HEALTH', 'MESSAGE'], ...rows]))
}
