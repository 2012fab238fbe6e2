// Helm's command line for each action. Pure.
import type { Change, Place, Release, Revision, Rollout } from '../delivery/release.ts'
import type { Action } from './decide.ts'

export const CHART_FILE = 'chart.tgz'
export const VALUES_FILE = 'values.yaml'
export const POST_RENDERER = 'lading'

export function timeoutOf({ action }: Pick<Action, 'action'>, release: Release): number {
  return release[action]?.timeoutMs ?? 0
}

/** Each value is joined to its flag, and the rest follow `--`, so nothing that a user wrote can be a flag. */
export function helmArguments(step: Action, release: Release, place: Place, history: Revision[]): string[] {
  const command = (flags: (string | false)[], ...rest: string[]): string[] => [
    step.action,
    `--namespace=${place.namespace}`,
    `--timeout=${Math.ceil(timeoutOf(step, release))}ms`,
    ...flags.filter((flag) => flag !== false),
    '--',
    place.name,
    ...rest,
  ]
  const { install, upgrade, rollback, uninstall, test, maxHistory } = release
  const keeping = `--history-max=${maxHistory}`

  switch (step.action) {
    case 'install':
      return command(
        [
          ...rolloutFlags(install, release, true),
          install.createNamespace && '--create-namespace',
          history.length > 0 && '--replace',
        ],
        `./${CHART_FILE}`,
      )
    case 'upgrade':
      return command(
        [
          ...rolloutFlags(upgrade, release, history[0]?.serverSide ?? true),
          upgrade.reuseValues ? '--reuse-values' : '--reset-values',
          keeping,
        ],
        `./${CHART_FILE}`,
      )
    case 'rollback':
      return command([...changeFlags(rollback, release, step.to.serverSide), keeping], String(step.to.number))
    case 'test':
      return command([
        ...(test?.include ?? []).map((name) => `--filter=name=${name}`),
        ...(test?.exclude ?? []).map((name) => `--filter=!name=${name}`),
      ])
    case 'uninstall':
      return command([
        uninstall.wait !== 'none' && `--wait=${uninstall.wait}`,
        !uninstall.hooks && '--no-hooks',
        uninstall.keepHistory && '--keep-history',
        `--cascade=${uninstall.cascade}`,
      ])
  }
}

function changeFlags(change: Change, { waitsByRules }: Release, wasServerSide: boolean): (string | false)[] {
  const { serverSide = wasServerSide, wait } = change
  const waits = wait !== 'none' && !waitsByRules
  return [
    `--server-side=${serverSide}`,
    serverSide ? '--force-conflicts' : change.replace && '--force-replace',
    waits && `--wait=${wait}`,
    waits && change.waitForJobs && '--wait-for-jobs',
    !change.hooks && '--no-hooks',
    change.cleanUp && '--cleanup-on-fail',
  ]
}

function rolloutFlags(rollout: Rollout, release: Release, wasServerSide: boolean): (string | false)[] {
  return [
    ...changeFlags(rollout, release, wasServerSide),
    `--values=${VALUES_FILE}`,
    `--post-renderer=${POST_RENDERER}`,
    // Lading has seen to them: Helm could neither label them nor update them.
    '--skip-crds',
    rollout.takeOwnership && '--take-ownership',
    !rollout.validateObjects && '--disable-openapi-validation',
    !rollout.validateValues && '--skip-schema-validation',
    release.allowDns && '--enable-dns',
  ]
}
