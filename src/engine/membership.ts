// This process among any others that share its fleet. The engine works in the same way alone and as a replica.
import type { Delivery, DeliveryId } from '../delivery/delivery.ts'
import type { DeliveryRecord } from '../delivery/record.ts'
import type { KubeClient } from '../kube/client.ts'
import type { KubeObject } from '../manifest/object.ts'
import type { Writers } from '../receipt/keeper.ts'
import type { Peers } from '../sync/context.ts'
import type { Log } from '../system/log.ts'
import type { WorkQueue } from '../system/queue.ts'
import type { Maker } from './maker.ts'
import type { Onlooker } from './onlooker.ts'
import type { Polling } from './polling.ts'
import type { Issuer } from './receipts/issuer.ts'
import type { Records } from './records.ts'
import { type HandedDown, handedDownInMemory } from './secrecy.ts'
import { type IsMeant, type Share, WHOLE } from './shards/share.ts'
import type { Tenure } from './shards/tenancy.ts'
import type { Wants } from './wants.ts'

export interface Membership extends Share, Writers {
  tenureOf(id: DeliveryId): Tenure | undefined
  /** Its resource exists, and is another replica's. */
  isElsewhere(id: DeliveryId): boolean
  /** Reads the records that are its own from the start. Gives their Deliveries. */
  firstRecords(records: Records): Promise<DeliveryId[]>
  /** Called once, before any pass. */
  meet(engine: EngineParts): Colleagues
}

/** The other replicas, as a pass sees them. */
export interface Colleagues {
  readonly handedDown: HandedDown
  /** For one pass: what this process knows, and what the others say. */
  widen(local: Peers, delivery: Delivery, record: DeliveryRecord, server: string): Peers
  /** Has the record say so, if a write of a replica that lost its Lease may turn up among its objects. */
  noteDoubt(delivery: Delivery, record: DeliveryRecord): Promise<void>
  /** This resource has just been written, so any question to the others has them wait until they have seen it. */
  expect(resource: KubeObject): void
  /** It will have no further pass for now. */
  forget(id: DeliveryId): void
  stop(): Promise<void>
}

/** What it takes to answer for the Deliveries here, and to move them in and out. */
export interface EngineParts {
  client: KubeClient
  namespace: string
  log: Log
  wants: Wants
  polling: Polling
  queue: Pick<WorkQueue, 'add' | 'hurry'>
  records: Records
  onlooker: Onlooker
  maker?: Maker
  receipts?: Issuer
  /** Some dialect knows this as a Delivery. */
  serves: (id: DeliveryId) => boolean
  /** Helm is at work on one of these, or about to be. */
  isDriving: (isMeant: IsMeant) => boolean
  /** Drops all that is in memory of these. */
  forget: (isMeant: IsMeant) => void
}

export const ALONE: Membership = {
  ...WHOLE,
  count: 1,
  identity: '',
  isPresent: () => false,
  tenureOf: () => undefined,
  isElsewhere: () => false,
  firstRecords: (records) => records.list(),
  meet: () => ({
    handedDown: handedDownInMemory(),
    widen: (local) => local,
    noteDoubt: () => Promise.resolve(),
    expect() {},
    forget() {},
    stop: () => Promise.resolve(),
  }),
}
