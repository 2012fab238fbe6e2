// What a run did, for its summary.
import type { Outcome, Round } from './round.ts'

export class Tally {
  rounds = 0
  commits = 0
  hookRuns = 0
  /** Only those that landed count. */
  readonly faults: { sort: string; midSync: boolean }[] = []
  readonly failures: string[] = []
  readonly #edits: { sort: string }[] = []

  add({ commits }: Round, { landed }: Outcome): void {
    this.rounds++
    this.commits += commits.length
    this.#edits.push(...commits.flatMap(({ edits }) => edits))
    for (const [{ sort }, { midSync }] of landed) this.faults.push({ sort, midSync })
  }

  summary(): string {
    const midSync = this.faults.filter((fault) => fault.midSync).length
    return [
      `${this.rounds} rounds, ${this.failures.length} failures, ${this.hookRuns} hook runs`,
      `${this.commits} commits, with these edits:`,
      ...bySort(this.#edits),
      `${this.faults.length} faults landed, ${midSync} of them while a sync or a Helm action showed as running:`,
      ...bySort(this.faults),
    ].join('\n')
  }
}

function bySort(things: { sort: string }[]): string[] {
  const sorts = things.map(({ sort }) => sort)
  return [...new Set(sorts)]
    .toSorted()
    .map((sort) => `${String(sorts.filter((one) => one === sort).length).padStart(6)}  ${sort}`)
}
