import { Failure } from '../../../../delivery/failure.ts'
import { clipped } from '../../../../delivery/words.ts'
import { selects } from '../../../../manifest/selector.ts'
import { markStringMap } from '../../../../script/template/data.ts'
import { type ClusterSecret, IN_CLUSTER } from '../../clusters.ts'
import { normalize } from '../functions.ts'
import type { Found, Generator } from './generator.ts'
import { selectorFault } from './selector.ts'

const LABEL_VALUE = /^(?:[a-z\d](?:[\w.-]{0,61}[a-z\d])?)?$/i

export const clusters: Generator<'clusters'> = ({ selector }, { world }) => {
  const expressions = selector?.matchExpressions ?? []
  const equalities = Object.values(selector?.matchLabels ?? {})
  // Most often a parameter that a matrix could not fill in.
  const wrong = [...equalities, ...expressions.flatMap(({ values }) => values ?? [])].find(
    (value) => !LABEL_VALUE.test(value),
  )
  const fault = wrong
    ? `no label can have the value ${JSON.stringify(clipped(wrong, 100))}`
    : selectorFault(selector)
  if (fault) throw new Failure(`the selector is not valid: ${fault}`)

  const { clusters: known, clusterSecrets } = world.configuration
  const registered = clusterSecrets
    .filter(({ labels }) => selects(selector, labels))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(fromSecret)
  // Without a Secret the local cluster has no labels, and any selector drops it, even one that asks for none.
  if (equalities.length + expressions.length > 0 || !known.includes(IN_CLUSTER)) return registered
  const { name, server } = IN_CLUSTER
  return [
    ...registered,
    { label: `cluster ${name}`, parameters: { name, nameNormalized: name, server, project: '' } },
  ]
}

function fromSecret({ name, fields, labels, annotations }: ClusterSecret): Found {
  const maps = Object.entries({ labels, annotations }).filter(([, map]) => Object.keys(map).length > 0)
  const metadata = Object.fromEntries(maps.map(([key, map]) => [key, markStringMap({ ...map })]))
  return {
    label: `cluster ${fields.name || name}`,
    parameters: { ...fields, nameNormalized: normalize(fields.name), metadata },
  }
}
