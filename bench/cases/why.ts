import type { KubeObject } from '../../src/manifest/object.ts'
import { lading } from '../../test/support/command.ts'
import { causesIn, crashing, event, pullFailure, READY, workload } from '../../test/support/scenes.ts'
import type { Case, Figure } from '../case.ts'
import { namesOf } from '../fleet/contents.ts'
import { median, timed } from '../rig/timing.ts'

const RUNS = 5
const OBJECTS_PER_SHOP = 20

export const why: Case = {
  name: 'why',
  summary: '`lading why` on 500 saved objects, and on 5,000',
  run: measure,
}

/** In one namespace: a database with no image, a client that crashes for lack of it, and two sound workloads. */
function shop(name: string): KubeObject[] {
  const db = workload('StatefulSet', `db-${name}`, [pullFailure()], {
    container: { image: `registry.test/${name}:1` },
  })
  const web = workload('Deployment', `web-${name}`, [crashing(), crashing()], {
    container: { args: [`--db=db-${name}:5432`] },
  })
  return [
    ...db,
    ...web,
    ...workload('Deployment', `api-${name}`, [READY, READY]),
    ...workload('Deployment', `ui-${name}`, [READY]),
    event(db[1], 'Failed', 'Error: ErrImagePull'),
    event(web[2], 'BackOff', 'Back-off restarting failed container'),
    event(web[3], 'BackOff', 'Back-off restarting failed container'),
  ]
}

async function timesFor(count: number): Promise<{ command: number; diagnosis: number }> {
  const items = namesOf(count / OBJECTS_PER_SHOP).flatMap(shop)
  if (items.length !== count) throw new Error(`there are ${items.length} objects, not ${count}`)
  const input = JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }, undefined, 4)
  const command: number[] = []
  const diagnosis: number[] = []
  for (let run = 0; run < RUNS; run++) {
    diagnosis.push(await timed(() => Promise.resolve(void causesIn(items))))
    command.push(
      await timed(async () => {
        const { stdout } = await lading(['why', '--from', '-', '-o', 'json'], { input })
        const { causes } = JSON.parse(stdout) as { causes: unknown[] }
        if (causes.length !== count / OBJECTS_PER_SHOP)
          throw new Error(`it found ${causes.length} causes in ${count} objects`)
      }),
    )
  }
  return { command: median(command), diagnosis: median(diagnosis) }
}

async function measure(): Promise<Figure[]> {
  // The larger first, so that the smaller is not flattered by paying for the compiler's warming up.
  const large = await timesFor(5000)
  const small = await timesFor(500)
  return [
    { what: 'The command, on 500 objects', value: small.command, unit: 'ms' },
    { what: 'The command, on 5,000', value: large.command, unit: 'ms' },
    { what: '5,000 against 500', value: large.command / small.command, unit: 'times', bound: { atMost: 12 } },
    { what: 'The diagnosis alone, on 5,000', value: large.diagnosis, unit: 'ms' },
    {
      what: 'The diagnosis alone, 5,000 against 500',
      value: large.diagnosis / small.diagnosis,
      unit: 'times',
    },
  ]
}
