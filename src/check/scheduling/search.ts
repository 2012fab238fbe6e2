// Will all these pods get nodes? The scheduler takes them in any order and picks among the nodes that pass its
// filters by scores that are not modelled here, so an answer is certain only if every order and every pick agree.
import { cannotFit, isOverbooked, mustFit } from './bounds.ts'
import type { Room } from './room.ts'

/** `depends`: both ends were seen. `unproved`: there are too many ways to try. */
export type Verdict = 'always' | 'never' | 'depends' | 'unproved'

/** In pairs of a workload and a node that are looked at. It is a count and not a time, so that answers repeat. */
const EFFORT = 150_000
const DEEPEST = 500

/** Leaves the room as it was. */
export function search(room: Room): Verdict {
  const seen = new Set<string>()
  const placed: string[] = []
  const ends = { fits: false, stuck: false, untried: false }
  let effort = EFFORT

  const visit = (): void => {
    // The same pods on the same nodes are the same state, in whatever order they came.
    const key = placed.toSorted().join()
    if (seen.has(key)) return
    seen.add(key)
    const { waiting } = room
    effort -=
      placed.length < DEEPEST
        ? waiting.reduce((pairs, { nodes }) => pairs + nodes.size, placed.length)
        : Infinity

    if (waiting.some((seeker) => cannotFit(seeker, room)) || isOverbooked(room))
      return void (ends.stuck = true)
    if (waiting.every((seeker) => mustFit(seeker, room))) return void (ends.fits = true)
    const moves = waiting.flatMap((seeker) => room.optionsFor(seeker).map((node) => ({ seeker, node })))
    if (moves.length === 0) ends.stuck = true
    for (const { seeker, node } of moves) {
      if (ends.fits && ends.stuck) return
      if (effort < 0) return void (ends.untried = true)
      room.place(seeker, node)
      placed.push(`${room.seekers.indexOf(seeker)} ${node.name}`)
      visit()
      placed.pop()
      room.place(seeker, node, -1)
    }
  }
  visit()
  if (ends.fits && ends.stuck) return 'depends'
  return ends.untried ? 'unproved' : ends.fits ? 'always' : 'never'
}

/** One way that it could go, to show where it ends: each pod takes the node that has fewest of the new ones. */
export function fill(room: Room): void {
  const given = new Map(room.nodes.map((node) => [node, 0]))
  for (let moved = true; moved;) {
    moved = false
    for (const seeker of room.seekers) {
      while (seeker.left > 0) {
        const [node] = room.optionsFor(seeker).sort((a, b) => (given.get(a) ?? 0) - (given.get(b) ?? 0))
        if (!node) break
        room.place(seeker, node)
        given.set(node, (given.get(node) ?? 0) + 1)
        moved = true
      }
    }
  }
}
