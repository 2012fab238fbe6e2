import { LOCAL_CLUSTER } from '../../delivery/delivery.ts'
import { dig, mergePatch, textAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import type { Configuration } from './configuration.ts'
import { defaultProject } from './crds.ts'
import { toProject } from './project.ts'
import { translate, type Translation } from './translate.ts'

/** For rendering with no cluster, where projects and other clusters cannot be looked up and so restrict nothing. */
export function translateOffline(app: KubeObject, configuration: Configuration): Translation {
  const name = textAt(app, 'spec', 'project') ?? ''
  const project = { ...toProject(defaultProject('')), name }
  const destination =
    dig(app, 'spec', 'destination') === undefined ? undefined : { server: LOCAL_CLUSTER, name: null }
  const local = { ...app, operation: undefined, spec: mergePatch(app.spec, { destination }) }
  const namespace = configuration.namespace || (app.metadata.namespace ?? '')
  const projects = new Map([[name, { ...project, spec: { ...project.spec, sourceNamespaces: ['*'] } }]])
  return translate(local, { ...configuration, namespace, projects })
}
