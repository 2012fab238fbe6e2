// Containers that end when they should not, or cannot be started.
import { dig, type JsonMap, numberAt, textAt } from '../manifest/json.ts'
import { isAboutConfig } from './config.ts'
import { timeAt } from './events.ts'
import { probeKill } from './probes.ts'
import { type Scene, shorten } from './scene.ts'
import { asMap, inNamespace, type Member, stateOf, type Symptom } from './symptom.ts'

/** Many programs exit once or twice while what they need is still coming up. */
const HOPELESS_RESTARTS = 3
/** A run that has outlasted the one before by this much may be the one that holds. */
const RECOVERY_MS = 10_000
/** A node forgets a container's crashes once it has run for this long. */
const SETTLED_MS = 600_000
const LOG_LINES = 5
const START_REASONS = [
  'CreateContainerConfigError',
  'CreateContainerError',
  'RunContainerError',
  'PostStartHookError',
]

export function crashSymptom(member: Member, scene: Scene): Symptom | undefined {
  const { pod, status } = member
  const waiting = stateOf(member, 'waiting')
  const [reason = '', said = ''] = [textAt(waiting, 'reason'), textAt(waiting, 'message')]
  if (START_REASONS.includes(reason))
    return isAboutConfig(said) ? undefined : startSymptom(member, said || reason, scene)

  const ended = stateOf(member, 'terminated')
  const run = ended ?? asMap(dig(status, 'lastState', 'terminated'))
  const restarts = numberAt(status, 'restartCount') ?? 0
  const mustKeepRunning =
    member.role === 'sidecar' ||
    (member.role === 'app' && (textAt(pod, 'spec', 'restartPolicy') ?? 'Always') === 'Always')
  if (status.ready === true || (run?.exitCode === 0 && !mustKeepRunning)) return undefined
  if (!run && reason !== 'CrashLoopBackOff') return undefined

  const runningSince = timeAt(stateOf(member, 'running'), 'startedAt')
  const finishedAt = timeAt(run, 'finishedAt') ?? 0
  const lasted = finishedAt - (timeAt(run, 'startedAt') ?? finishedAt)
  // The count of restarts is for the pod's whole life, and says nothing of a container that had settled.
  const hadSettled = lasted >= SETTLED_MS
  if (hadSettled && reason !== 'CrashLoopBackOff' && ended?.reason !== 'OOMKilled') return undefined
  if (runningSince) {
    if (restarts < 2 || scene.now - runningSince > lasted + RECOVERY_MS) return undefined
  } else if (reason !== 'CrashLoopBackOff' && !(ended && (restarts > 0 || ended.reason === 'OOMKilled'))) {
    return undefined
  }

  const symptom = endSymptom(member, run ?? {}, scene, 'keeps exiting')
  return {
    ...symptom,
    terminal: !runningSince && !hadSettled && (symptom.terminal || restarts >= HOPELESS_RESTARTS),
    evidence: [
      `pod ${pod.metadata.name} has restarted it ${restarts === 1 ? 'once' : `${restarts} times`}`,
      ...symptom.evidence,
    ],
  }
}

/** Why a run ended. It is terminal only if another try cannot go differently. */
export function endSymptom(member: Member, run: JsonMap, scene: Scene, verb: string): Symptom {
  const { pod, name, title } = member
  const said = textAt(run, 'message') ?? ''
  if (run.reason === 'StartError' || run.reason === 'ContainerCannotRun')
    return startSymptom(member, said, scene)

  const previous = stateOf(member, 'terminated') === undefined
  const common = { terminal: false, log: { pod, container: name, previous } }
  if (run.reason === 'OOMKilled') {
    const limit = textAt(member.container, 'resources', 'limits', 'memory')
    return {
      ...common,
      code: 'OutOfMemory',
      message: limit
        ? `${title} is killed at its memory limit of ${limit}`
        : `${title} is killed for lack of memory on the node`,
      fix: limit
        ? `Raise resources.limits.memory above ${limit}, or make the program use less.`
        : 'Set resources.requests.memory to what it uses, so that it gets a node with room.',
      evidence: ['its last run ended with OOMKilled', ...lastWords(member, '', scene)],
    }
  }

  const killed = probeKill(member, run, scene)
  if (killed)
    return {
      ...common,
      ...killed,
      mayFollow: true,
      evidence: [...killed.evidence, ...lastWords(member, '', scene)],
    }

  const code = numberAt(run, 'exitCode')
  const words = lastWords(member, said, scene)
  return {
    ...common,
    code: 'CrashLoop',
    message: `${title} ${verb}${code === undefined ? '' : ` with code ${code}`}`,
    fix:
      EXIT_ADVICE.get(code) ??
      `Put right what it complains of. For its log: kubectl logs${inNamespace(pod)} ${pod.metadata.name} -c ${name}${previous ? ' --previous' : ''}`,
    mayFollow: true,
    evidence: words.length > 0 ? words : commandOf(member, scene),
  }
}

const EXIT_ADVICE = new Map<number | undefined, string>([
  [
    0,
    'It ends without an error, but is meant to keep running. Keep its program in the foreground, or make it a Job.',
  ],
  [
    126,
    'Its command cannot be executed. Check the mode of the file, and the user that the container runs as.',
  ],
  [127, 'Its command is not found. Check command and args against what the image holds.'],
])

function startSymptom({ pod, title }: Member, said: string, scene: Scene): Symptom {
  const advice: [RegExp, string][] = [
    [
      /runAsNonRoot/,
      'Set securityContext.runAsUser to a number other than 0, or use an image that does not run as root.',
    ],
    [
      /executable file not found|exec: .*(?:no such file|permission denied)|no command specified/,
      'Check command and args against what the image holds.',
    ],
  ]
  const fix = advice.find(([pattern]) => pattern.test(said))?.[1]
  return {
    code: 'CrashLoop',
    message: `${title} cannot be started`,
    fix:
      fix ??
      "Put right what the node complains of: most often a mount, a hook or the container's security context.",
    // Others, such as a name that the runtime still holds, pass by themselves.
    terminal: fix !== undefined,
    evidence: [`pod ${pod.metadata.name}: ${scene.quote(pod, said)}`],
  }
}

function lastWords({ pod, name }: Member, terminationMessage: string, scene: Scene): string[] {
  const lines = (scene.logOf(pod, name) ?? '').split('\n').filter((line) => line.trim())
  if (lines.length > 0) return lines.slice(-LOG_LINES).map((line) => `log: ${shorten(line)}`)
  return terminationMessage ? [`it said: ${scene.quote(pod, terminationMessage)}`] : []
}

/** With no log, what it was told to run is the next best thing. */
function commandOf({ pod, container }: Member, scene: Scene): string[] {
  const words = [container.command, container.args].flat().filter((word) => typeof word === 'string')
  return words.length > 0 ? [`it runs: ${scene.quote(pod, words.join(' '))}`] : []
}
