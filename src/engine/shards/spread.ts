// Which shard a resource is in, and who should hold each shard. Pure: every replica works out the same.
import type { ObjectId } from '../../manifest/object.ts'

/** Replicas of different releases run side by side, so neither this nor `shardOf` may ever change. */
export const SHARDS = 48
export const ALL_SHARDS = Array.from({ length: SHARDS }, (_, shard) => shard)
/** Its holder does the work that is done once for all. A replica gives it away last. */
export const LEAD_SHARD = 0

/** FNV-1a, mixed once more so that names which differ only in a digit spread evenly. */
export function shardOf(id: ObjectId): number {
  let hash = 0x811c9dc5
  for (let index = 0; index < id.length; index++) hash = Math.imul(hash ^ id.charCodeAt(index), 0x01000193)
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b)
  return ((hash ^ (hash >>> 13)) >>> 0) % SHARDS
}

/** An even spread over `members` that moves as few shards as can be. `holders` has one entry for each shard. */
export function spread(members: string[], holders: (string | undefined)[]): (string | undefined)[] {
  const countOf = (member: string): number => holders.filter((holder) => holder === member).length
  // What does not divide evenly stays with those who have most.
  const ranked = members.toSorted().sort((a, b) => countOf(b) - countOf(a))
  const [each, odd] = [Math.floor(holders.length / members.length), holders.length % members.length]
  const room = new Map(ranked.map((member, rank) => [member, each + Number(rank < odd)]))
  const place = (member: string | undefined): string | undefined => {
    const left = member === undefined ? 0 : (room.get(member) ?? 0)
    if (member === undefined || left === 0) return undefined
    room.set(member, left - 1)
    return member
  }
  const byName = members.toSorted()
  return holders.map(place).map((kept) => kept ?? place(byName.find((member) => room.get(member))))
}

export interface Standing {
  /** Those that want shards. */
  members: string[]
  /** Undefined for a shard that is free. One that is stopping still holds its own. */
  holders: (string | undefined)[]
}

/** `held` are the shards that it is working on. One that only bears its name, as after a restart, must be taken again. */
export function movesFor(
  name: string,
  held: ReadonlySet<number>,
  { members, holders }: Standing,
): { take: number[]; give: number[] } {
  const wanted = spread(members, holders)
  const shards = [...holders.keys()]
  const isDue = (shard: number): boolean =>
    holders[shard] === name || (holders[shard] === undefined && wanted[shard] === name)
  return {
    take: shards.filter((shard) => !held.has(shard) && isDue(shard)),
    give: shards.filter((shard) => held.has(shard) && wanted[shard] !== name),
  }
}
