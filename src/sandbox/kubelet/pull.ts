// Gets a container its image: at once, or as its script or the registry decides, with back-off.
import { fullName, type Image } from '../../manifest/image-name.ts'
import {
  backOffMs,
  type ContainerState,
  type ContainerStep,
  RELIST_MS,
  RESYNC_MS,
  type Situation,
  wait,
} from './container-state.ts'
import { pullError } from './images.ts'
import { normal, type PodEvent, warning } from './pod.ts'
import { PULL_FAILURES } from './script.ts'

export function pull(
  state: ContainerState,
  image: Image,
  situation: Situation,
): ContainerStep & { hasImage?: true } {
  const { container, script, registries, now } = situation
  const name = container.image
  const scripted = PULL_FAILURES.find((failure) => failure === script.fail)
  const asks = registries?.mayAsk(image) && container.imagePullPolicy !== 'Never' && state.pulled !== name
  if (!scripted && !asks) {
    const events = [normal('Pulled', `Container image "${name}" already present on machine`)]
    return { state, events, wakeAt: Infinity, hasImage: true }
  }

  const of = `${name} ${scripted ?? ''}`
  const before = state.pulls?.of === of ? state.pulls : undefined
  if (before && now < before.retryAt) return backOff(state, before, situation)
  const attempt = { of, failures: (before?.failures ?? 0) + 1 }
  const pulling = normal('Pulling', `Pulling image "${name}"`)
  if (scripted) return fail(state, { ...attempt, error: pullError(image, scripted) }, [pulling], situation)

  if (!state.pulling || fullName(state.pulling.image) !== fullName(image))
    return { state: { ...state, pulling: { image, since: now } }, events: [pulling], wakeAt: Infinity }
  const result = registries?.resultOf(state.pulling)
  if (!result) return { state, events: [], wakeAt: Infinity }

  const { error, missingSecrets } = result
  const events = missingSecrets.length > 0 ? [lacksSecrets(missingSecrets)] : []
  if (error) return fail(state, { ...attempt, error }, events, situation)
  const took = `${now - state.pulling.since}ms`
  events.push(normal('Pulled', `Successfully pulled image "${name}" in ${took} (${took} including waiting)`))
  const pulled = { ...state, pulling: undefined, pulls: undefined, pulled: name }
  return { state: pulled, events, wakeAt: Infinity, hasImage: true }
}

type Pulls = NonNullable<ContainerState['pulls']>

function fail(
  state: ContainerState,
  attempt: Omit<Pulls, 'retryAt'>,
  earlier: PodEvent[],
  { container, now }: Situation,
): ContainerStep {
  const pulls = { ...attempt, retryAt: now + backOffMs(attempt.failures - 1) }
  // The first failure is followed up at once, because the pod's network has just come up.
  const repeatAt = now + (attempt.failures === 1 ? RELIST_MS : RESYNC_MS)
  const waiting = { reason: 'ErrImagePull', message: attempt.error, repeatAt }
  const events = [
    ...earlier,
    warning('Failed', `Failed to pull image "${container.image}": ${attempt.error}`),
    warning('Failed', 'Error: ErrImagePull'),
  ]
  return { state: { ...state, pulling: undefined, pulls, waiting }, events, wakeAt: repeatAt }
}

function backOff(
  state: ContainerState,
  { error, retryAt }: Pulls,
  { container, now }: Situation,
): ContainerStep {
  if (state.waiting?.reason === 'ErrImagePull' && now < state.waiting.repeatAt) {
    return { state, events: [], wakeAt: state.waiting.repeatAt }
  }
  const backingOff = `Back-off pulling image "${container.image}"`
  const events = [normal('BackOff', backingOff), warning('Failed', 'Error: ImagePullBackOff')]
  const message = `${backingOff}: ErrImagePull: ${error}`
  return wait(state, now, { reason: 'ImagePullBackOff', message }, events, retryAt)
}

function lacksSecrets(names: string[]): PodEvent {
  return warning(
    'FailedToRetrieveImagePullSecret',
    `Unable to retrieve some image pull secrets (${names.join(', ')}); attempting to pull the image may not succeed.`,
  )
}
