// GitOps Promoter.
import { always, ANY, type Check, empty, field, needs, READY, type Rules } from '../checks.ts'
import { valuesAt } from '../fields.ts'
import { healthy, progressing } from '../verdict.ts'

const GATE = [
  needs(READY),
  field('status.environments.*.phase', {
    Degraded: ['failure'],
    Progressing: ['pending'],
    Healthy: ['success'],
    Unknown: [ANY],
  }),
  always('Healthy'),
]

export const PROMOTER: Rules = {
  'promoter.argoproj.io': {
    'ScmProvider ClusterScmProvider GitRepository PullRequest CommitStatus': [READY],
    'GitCommitStatus TimedCommitStatus WebRequestCommitStatus': GATE,
    ArgoCDCommitStatus: [
      needs(READY),
      empty('status.applicationsSelected', 'Degraded', 'it selects no Application'),
      field('status.applicationsSelected.*.name', { Healthy: [ANY] }),
      always('Healthy'),
    ],
    ChangeTransferPolicy: [needs(READY), promoted('status')],
    PromotionStrategy: [needs(READY), promoted('status.environments.*')],
  },
}

/** A promotion is over when one commit is both proposed and active in every environment. */
function promoted(environments: string): Check {
  return (object) => {
    const commits = ['active', 'proposed'].flatMap((side) =>
      valuesAt(object, `${environments}.${side}.dry.sha`),
    )
    const [first] = commits
    return typeof first === 'string' && first && commits.every((commit) => commit === first)
      ? healthy()
      : progressing('a change is waiting to be promoted')
  }
}
