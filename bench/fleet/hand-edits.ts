import { CONFIG_MAPS, DEPLOYMENTS, type Resource } from '../../src/kube/resources.ts'
import { dig, type JsonMap } from '../../src/manifest/json.ts'
import { timed } from '../rig/timing.ts'
import { GREETING } from './contents.ts'
import type { Fleet } from './fleet.ts'

interface Edit {
  resource: Resource
  patch: JsonMap
  field: string[]
  wanted: string | number
}

const EDITS: Edit[] = [
  {
    resource: CONFIG_MAPS,
    patch: { data: { greeting: 'edited' } },
    field: ['data', 'greeting'],
    wanted: GREETING,
  },
  { resource: DEPLOYMENTS, patch: { spec: { replicas: 1 } }, field: ['spec', 'replicas'], wanted: 0 },
]
const APPLICATIONS_PER_EDIT = 5

/** Milliseconds from sending each edit to seeing it undone. No application is edited twice. */
export async function timeHandEdits({ rig, cluster, names, namespace }: Fleet): Promise<number[]> {
  const untouched = [...names]
  const times: number[] = []
  for (const { resource, patch, field, wanted } of EDITS) {
    const watch = await rig.watch(cluster, resource, namespace, (object) => ({
      version: Number(object.metadata.resourceVersion),
      value: dig(object, ...field),
    }))
    for (const name of untouched.splice(0, APPLICATIONS_PER_EDIT)) {
      await cluster.settle(100)
      const editAndWait = async (): Promise<void> => {
        const edited = await cluster.client.patch(resource, { namespace, name }, patch, {
          fieldManager: 'bench',
        })
        const editedAt = Number(edited.metadata.resourceVersion)
        await watch.until('restored', [name], ({ version, value }) => version > editedAt && value === wanted)
      }
      times.push(await timed(editAndWait))
    }
    watch.stop()
  }
  return times
}
