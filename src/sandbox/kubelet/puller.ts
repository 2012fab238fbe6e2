// Puts the nodes' questions to registries, off the kubelet's loop, so that a silent one holds up no pod's deletion.
import { SECRETS } from '../../kube/resources.ts'
import type { Image } from '../../manifest/image-name.ts'
import { ImageLookup, type RegistryScope } from '../../oci/image-lookup.ts'
import type { Simulation } from '../simulation.ts'
import type { Pull, PullResult, Registries } from './container-state.ts'
import { pullError } from './images.ts'
import type { Pod } from './pod.ts'

const FAILURES = {
  missing: 'image-not-found',
  denied: 'image-pull-denied',
  silent: 'registry-unreachable',
} as const

export class Puller implements Registries {
  readonly #simulation: Simulation
  readonly #lookup: ImageLookup
  readonly #results = new WeakMap<Pull, PullResult | undefined>()

  constructor(simulation: Simulation, scope: RegistryScope) {
    this.#simulation = simulation
    this.#lookup = new ImageLookup(scope)
    simulation.onStop(() => this.#lookup.close())
  }

  mayAsk(image: Image): boolean {
    return this.#lookup.mayAsk(image)
  }

  resultOf(pull: Pull): PullResult | undefined {
    return this.#results.get(pull)
  }

  /** Does nothing for a pull that has begun. */
  begin(pull: Pull, pod: Pod, onEnd: () => void): void {
    if (this.#results.has(pull)) return
    this.#results.set(pull, undefined)
    void this.#ask(pull.image, pod)
      .catch(() => ({ error: pullError(pull.image, 'registry-unreachable', ''), missingSecrets: [] }))
      .then((result) => this.#results.set(pull, result))
      .then(onEnd)
  }

  async #ask(image: Image, { metadata: { namespace }, spec }: Pod): Promise<PullResult> {
    // Admission has given the pod those of its service account.
    const names = (spec.imagePullSecrets ?? []).flatMap(({ name }) => name || [])
    const secrets = await Promise.all(
      names.map((name) => this.#simulation.client.get(SECRETS, { namespace, name })),
    )
    const answer = await this.#lookup.ask(
      image,
      secrets.filter((secret) => secret !== undefined),
    )
    const fault = answer.is === 'silent' ? answer.fault : undefined
    return {
      error: answer.is === 'there' ? undefined : pullError(image, FAILURES[answer.is], fault),
      missingSecrets: names.filter((_, index) => !secrets[index]),
    }
  }
}
