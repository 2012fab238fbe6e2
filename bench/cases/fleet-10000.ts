import { withMetadata } from '../../src/manifest/object.ts'
import { type Case, type Figure, ratio, type Scaled } from '../case.ts'
import { applicationOf, headlessFilesOf, namesOf, objectsOf } from '../fleet/contents.ts'
import { type FirstSync, firstSync } from '../fleet/first-sync.ts'
import { prepareFleet } from '../fleet/fleet.ts'
import type { BenchCluster, Item } from '../rig/cluster.ts'
import { withRig } from '../rig/rig.ts'
import { step, timed } from '../rig/timing.ts'
import { apiServerSeconds } from '../rig/writes.ts'

type Services = 'with addresses' | 'headless'

interface Measured extends FirstSync {
  apiServer: { cpu: number; addresses: number }
  peakMib?: number
}

export const fleet10000: Case = {
  name: 'fleet-10000',
  summary: 'The first sync of 10,000 Kustomize applications, and of a tenth as many',
  long: true,
  onlyByName: true,
  run: (_rig, scaled) => compareSizes(scaled, 'with addresses'),
}

export const fleet10000Headless: Case = {
  name: 'headless-10000',
  summary: 'The same with headless Services, which spares the API server finding addresses',
  long: true,
  onlyByName: true,
  run: (_rig, scaled) => compareSizes(scaled, 'headless'),
}

export const raw10000: Case = {
  name: 'raw-10000',
  summary: 'A raw apply of the objects of both fleets, with no controller',
  long: true,
  onlyByName: true,
  async run(_rig, scaled) {
    const { few, many, small, large } = await atBothSizes(scaled, timeRaw)
    return [
      { what: `The objects of ${few}`, value: small / 1000, unit: 's' },
      { what: `The objects of ${many}`, value: large / 1000, unit: 's' },
      { what: 'Against a tenth', value: large / small, unit: 'times' },
    ]
  },
}

async function atBothSizes<T>(
  scaled: Scaled,
  work: (size: number, inNamespace: number) => Promise<T>,
): Promise<{ few: number; many: number; small: T; large: T }> {
  const [few, many] = [scaled(1000), scaled(10_000)]
  const small = await step(`${few} applications`, work(few, few))
  const large = await step(`${many} applications`, work(many, few))
  return { few, many, small, large }
}

function timeRaw(size: number, inNamespace: number): Promise<number> {
  return withRig(async (rig) => {
    const cluster = await rig.cluster()
    const groups = await spread(namesOf(size), inNamespace, cluster)
    await cluster.settle()
    return timed(async () => {
      for (const { namespace, names } of groups)
        await cluster.apply(
          namespace,
          names.flatMap((name) => objectsOf(name)),
        )
    })
  })
}

/** For each Deployment and Service, Kubernetes' own controllers go through its whole namespace. */
async function spread(
  names: string[],
  inNamespace: number,
  cluster: BenchCluster,
): Promise<{ namespace: string; names: string[] }[]> {
  const groups = []
  for (let from = 0; from < names.length; from += inNamespace)
    groups.push({
      namespace: await cluster.createNamespace('fleet'),
      names: names.slice(from, from + inNamespace),
    })
  return groups
}

async function compareSizes(scaled: Scaled, services: Services): Promise<Figure[]> {
  const { few, many, small, large } = await atBothSizes(scaled, (size, inNamespace) =>
    measure(size, inNamespace, services),
  )
  const [cpu, smallCpu] = [large.cpuSeconds?.own, small.cpuSeconds?.own]
  return [
    { what: `First sync of ${few}`, value: small.ms / 1000, unit: 's' },
    { what: `First sync of ${many}`, value: large.ms / 1000, unit: 's' },
    { what: 'Against a tenth', value: large.ms / small.ms, unit: 'times', bound: { atMost: 12 } },
    { what: "The controller's processor time", value: cpu, unit: 's' },
    { what: 'The same, against a tenth', value: ratio(cpu, smallCpu), unit: 'times' },
    { what: "The API server's processor time", value: large.apiServer.cpu, unit: 's' },
    { what: 'The same, against a tenth', value: large.apiServer.cpu / small.apiServer.cpu, unit: 'times' },
    { what: 'Its time finding addresses for Services', value: large.apiServer.addresses, unit: 's' },
    { what: 'The same with a tenth', value: small.apiServer.addresses, unit: 's' },
    { what: 'Further writes per application', value: large.each.writes },
    { what: 'The same with a tenth', value: small.each.writes },
    { what: 'Events per application', value: large.each.events },
    { what: 'The same with a tenth', value: small.each.events },
    { what: 'Peak memory, with children', value: large.peakMib, unit: 'MiB', bound: { atMost: 1024 } },
    { what: 'The same with a tenth', value: small.peakMib, unit: 'MiB' },
  ]
}

/** Each size has a cluster of its own. */
function measure(size: number, inNamespace: number, services: Services): Promise<Measured> {
  return withRig(async (rig) => {
    const fleet = await prepareFleet(rig, await rig.cluster(), namesOf(size))
    const { cluster, controller, names, repo } = fleet
    if (services === 'headless') await repo.commit(headlessFilesOf(names))
    const applications: Item[] = []
    const objects: Item[] = []
    for (const { namespace, names: some } of await spread(names, inNamespace, cluster)) {
      applications.push(...some.map((name) => applicationOf(name, repo.url, namespace)))
      for (const [kind, object] of some.flatMap((name) => objectsOf(name)))
        objects.push([kind, withMetadata(object, { namespace })])
    }
    const before = await apiServerSeconds(cluster.client)
    const synced = await firstSync(fleet, applications, objects)
    const after = await apiServerSeconds(cluster.client)
    const apiServer = { cpu: after.cpu - before.cpu, addresses: after.addresses - before.addresses }
    return { ...synced, apiServer, peakMib: controller.usage?.peakMib().total }
  })
}
