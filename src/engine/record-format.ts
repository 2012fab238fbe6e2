// A record as it is stored: gzipped JSON with a format version.
import { gunzipSync, gzipSync } from 'node:zlib'
import { z } from 'zod'
import { Failure } from '../delivery/failure.ts'
import type { Operation } from '../delivery/operation.ts'
import type { Attempt, Entry } from '../delivery/record.ts'
import { isMap, numberAt } from '../manifest/json.ts'

export const RECORD_VERSION = 1

export interface StoredRecord {
  version: typeof RECORD_VERSION
  /** Of the resource that declares the Delivery. */
  uid: string
  entries: Entry[]
  operation?: Operation
  attempt?: Attempt
}

// Deletion rests on the entries, so they are checked in full.
const schema = z.object({
  version: z.literal(RECORD_VERSION),
  uid: z.string(),
  entries: z.array(
    z.object({
      ref: z.object({
        apiVersion: z.string(),
        kind: z.string(),
        namespace: z.string(),
        name: z.string().min(1),
      }),
      uid: z.string().optional(),
      applied: z.string().optional(),
      stored: z.string().optional(),
    }),
  ),
  operation: z.custom<Operation>(isMap).optional(),
  attempt: z.custom<Attempt>(isMap).optional(),
})

export function packRecord(json: string): Buffer {
  return gzipSync(json)
}

/** `where` names the Secret, for the message. */
export function unpackRecord(bytes: Buffer, where: string): StoredRecord {
  let value: unknown
  try {
    value = JSON.parse(gunzipSync(bytes).toString())
    return schema.parse(value)
  } catch (cause) {
    const version = numberAt(value, 'version') ?? 0
    throw new Failure(
      version > RECORD_VERSION
        ? `Lading's record in ${where} has format ${version}, and this release reads only up to ${RECORD_VERSION}. Run a newer Lading.`
        : `Lading's record in ${where} is damaged. Delete that Secret: the record is then rebuilt from the marks on live objects.`,
      { cause },
    )
  }
}
