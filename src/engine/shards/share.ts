// Which part of the fleet this process acts on. Without replicas that is all of it, and asking costs nothing.
import type { ObjectId } from '../../manifest/object.ts'
import type { Work } from '../../system/queue.ts'

/** Stands for the work that one replica does for all, such as updating images. */
export const LEAD: ObjectId = ''

/** Picks out what is in the shards that are changing hands. */
export type IsMeant = (id: ObjectId) => boolean

/** A part of the controller whose work comes and goes with shards. */
export interface Tenant {
  /** Reads afresh what another replica may have written. No work on these has begun. */
  prepare?(isMeant: IsMeant, shards: number[]): Promise<void>
  begin?(isMeant: IsMeant): void
  /** Something is under way that had better not be cut short, so these are not given away just yet. */
  isBusy?(isMeant: IsMeant): boolean
  /** Their passes have ended. Unless it `mayWrite`, another replica has them already. It never fails. */
  end?(isMeant: IsMeant, mayWrite: boolean): Promise<void> | void
}

export interface Share {
  readonly isShared: boolean
  holds(id: ObjectId): boolean
  /** Passes over the keys that are not held, and has a shard wait for the runs under way before it leaves. */
  only(work: Work): Work
  /** Gives the function that ends it. It is not told of what is held already. */
  enlist(tenant: Tenant): () => void
  /** For an effect outside Kubernetes, just before it. Rejects if another replica may have taken over. */
  confirm(): Promise<void>
}

export const WHOLE: Share = {
  isShared: false,
  holds: () => true,
  only: (work) => work,
  enlist: () => () => {},
  confirm: () => Promise.resolve(),
}
