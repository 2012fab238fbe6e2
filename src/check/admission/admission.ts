// Puts each object, and then a pod of each workload, through a dry run.
import { CLAIMS } from '../../kube/resources.ts'
import { dig, mapAt } from '../../manifest/json.ts'
import { type KubeObject, withMetadata } from '../../manifest/object.ts'
import { cause, type Finding, isCause, unchecked } from '../findings.ts'
import { arrivingKind } from '../kinds.ts'
import type { Outlook } from '../outlook.ts'
import type { Planned, Trial } from '../planned.ts'
import { accountOf } from '../pod.ts'
import { claimsOf } from '../storage.ts'
import { type Workload, workloadsIn } from '../workloads.ts'
import { admittersIn } from './admitters.ts'
import { type Attempt, attemptFor, attemptForPod, meetsOtherDefaults } from './attempts.ts'
import { checkLimitRanges } from './limit-ranges.ts'
import { checkPodSecurity } from './pod-security.ts'
import { judgeTrial } from './verdict.ts'

export interface Admission {
  findings: Finding[]
  /** Each with its pod as admission leaves it, which may add a sidecar, a priority or an overhead. */
  workloads: Workload[]
}

/** Notes in the outlook what the API server would store. */
export async function admit(
  outlook: Outlook,
  dryRun: (attempt: Attempt) => Promise<Trial>,
): Promise<Admission> {
  const admitters = admittersIn(outlook)
  const attempts = outlook.planned.flatMap((planned) => attemptFor(planned, outlook) ?? [])
  const tried = await Promise.all(
    attempts.map(async (attempt) => ({ attempt, trial: await dryRun(attempt) })),
  )
  for (const {
    attempt: { planned, way },
    trial,
  } of tried) {
    const { name, namespace } = planned.object.metadata
    if (trial.is === 'accepted' && way !== 'schema')
      outlook.predicted.set(planned, withMetadata(trial.object, { name, namespace }))
  }
  const verdicts = new Map(
    tried.map(({ attempt, trial }) => [attempt.planned, judgeTrial(attempt, trial, admitters, outlook)]),
  )

  const admitPods = async (workload: Workload): Promise<{ workload: Workload; findings: Finding[] }> => {
    const { planned, missing, life } = workload
    if (missing === 0 || life === 'custom' || verdicts.get(planned)?.some(isCause))
      return { workload, findings: [] }
    const attempt = attemptForPod(workload, outlook)
    const trial = await dryRun(attempt)
    const isTelling = trial.is === 'accepted' && !meetsOtherDefaults(attempt, outlook)
    const admitted = isTelling ? { ...workload, pod: asAdmitted(attempt, trial.object) } : workload
    const foreseen = [
      ...checkPodSecurity(admitted, outlook),
      ...[admitted.pod, ...claimsOf(workload, outlook)].flatMap((subject) =>
        checkLimitRanges(subject, workload.object, outlook),
      ),
    ]
    return {
      workload: admitted,
      findings: foreseen.length > 0 ? foreseen : judgeTrial(attempt, trial, admitters, outlook),
    }
  }
  const pods = await Promise.all(workloadsIn(outlook).map(admitPods))
  return {
    findings: [
      ...outlook.planned.flatMap((planned) => [
        ...withoutDryRun(planned, outlook),
        ...(verdicts.get(planned) ?? []),
      ]),
      ...pods.flatMap(({ findings }) => findings),
    ],
    workloads: pods.map(({ workload }) => workload),
  }
}

function withoutDryRun({ object, fault, problem, change }: Planned, outlook: Outlook): Finding[] {
  if (problem) return [unchecked('admission', object, problem)]
  // A kind that the cluster lacks is reported as that, and has no scope to be at fault with.
  if (fault && (outlook.discovery.find(object) ?? arrivingKind(object, outlook)))
    return [
      cause('AdmissionDenied', object, {
        message: fault,
        fix: 'Correct the manifest, or have its project allow it.',
      }),
    ]
  return object.kind === CLAIMS.kind && change !== 'none' ? checkLimitRanges(object, object, outlook) : []
}

/** A pod that was tried with another account than its own has been given that one's pull secrets. */
function asAdmitted({ subject, body, way }: Attempt, answer: KubeObject): KubeObject {
  const serviceAccountName = accountOf(subject.spec)
  const hadOwnAccount = way === 'create' && accountOf(body.spec) === serviceAccountName
  const imagePullSecrets = dig(hadOwnAccount ? answer : subject, 'spec', 'imagePullSecrets')
  const spec = { ...mapAt(answer, 'spec'), serviceAccountName, imagePullSecrets }
  return { ...withMetadata(subject, { labels: answer.metadata.labels }), spec }
}
