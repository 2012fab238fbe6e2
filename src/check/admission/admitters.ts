// The webhooks and policies that have a say in what is admitted, and which objects each is asked about.
import type { Resource } from '../../kube/resources.ts'
import { dig, type Json, type JsonMap, mapAt, mapsAt, textAt } from '../../manifest/json.ts'
import { groupOf, type KubeObject, type Labels } from '../../manifest/object.ts'
import { labelSelectorSchema, selects } from '../../manifest/selector.ts'
import { includes } from '../fields.ts'
import type { Outlook } from '../outlook.ts'
import type { Planned } from '../planned.ts'
import { BINDINGS, POLICIES, WEBHOOKS } from '../resources.ts'

export interface Admitter {
  /** As a refusal quotes it. */
  name: string
  title: string
  /** All of these must match. Each has a webhook's `rules` or a policy's `resourceRules`, and selectors. */
  matches: JsonMap[]
  /** The step of the sync that brings or changes it. */
  planned?: Planned
}

export interface Admitters {
  all: Admitter[]
  problem?: string
}

export function admittersIn(outlook: Outlook): Admitters {
  const plannedFor = (...objects: KubeObject[]): Planned | undefined =>
    objects
      .flatMap((object) => outlook.find(object, '', object.metadata.name).planned ?? [])
      .find(({ change }) => change !== 'none')
  const configurations = WEBHOOKS.map((kind) => outlook.all(kind))
  const [policies, bindings] = [outlook.all(POLICIES), outlook.all(BINDINGS)]

  const webhooks = configurations
    .flatMap(({ objects }) => objects)
    .flatMap((configuration) =>
      mapsAt(configuration, 'webhooks').map((webhook): Admitter => {
        const name = textAt(webhook, 'name') ?? ''
        return { name, title: `the webhook ${name}`, matches: [webhook], planned: plannedFor(configuration) }
      }),
    )
  const bound = bindings.objects.flatMap((binding): Admitter | [] => {
    const name = textAt(binding, 'spec', 'policyName') ?? ''
    const policy = policies.objects.find(({ metadata }) => metadata.name === name)
    if (!policy || !includes(dig(binding, 'spec', 'validationActions'), 'Deny')) return []
    const matches = [mapAt(policy, 'spec', 'matchConstraints'), mapAt(binding, 'spec', 'matchResources')]
    return { name, title: `the policy ${name}`, matches, planned: plannedFor(binding, policy) }
  })
  const problem = [...configurations, policies, bindings].find((listing) => listing.problem)?.problem
  return { all: [...webhooks, ...bound], problem }
}

/** Errs towards yes: exclusions and CEL conditions are not read. `namespace` is undefined for an object that has none. */
export function isAskedAbout(
  { matches }: Admitter,
  resource: Resource,
  object: KubeObject,
  namespace: Labels | undefined,
): boolean {
  const fits = (selector: Json | undefined, labels: Labels | undefined): boolean =>
    !labels || selects(labelSelectorSchema.safeParse(selector).data, labels)
  const covers = ({ apiGroups, resources, operations }: JsonMap): boolean =>
    includes(apiGroups, '*', groupOf(resource)) &&
    includes(resources, '*', '*/*', resource.plural) &&
    includes(operations, '*', 'CREATE')
  return matches.every((match, index) => {
    const rules = [...mapsAt(match, 'rules'), ...mapsAt(match, 'resourceRules')]
    return (
      // A binding with no rules leaves its policy's as they are.
      (rules.some(covers) || (index > 0 && rules.length === 0)) &&
      fits(match.namespaceSelector, namespace) &&
      fits(match.objectSelector, object.metadata.labels ?? {})
    )
  })
}
