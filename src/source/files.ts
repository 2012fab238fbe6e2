// What all kinds of Tree have in common.
import { createHash, type Hash } from 'node:crypto'
import { type Failure, sourceError } from '../delivery/failure.ts'
import type { TreeEntry } from '../delivery/source.ts'

export const DIRECTORY: TreeEntry = Object.freeze({ type: 'directory' })

/** Names that would step out of a folder or plant a repository in it, on Linux, macOS or Windows. */
const FORBIDDEN_NAME = /^(?:\.{0,2}|(?:\.git|git~1)[. ]*(?:[:\\].*)?)$/is
/** macOS ignores these when it compares names. */
const INVISIBLE = /\p{Cf}/gu

export function isForbidden(name: string): boolean {
  return FORBIDDEN_NAME.test(name.replace(INVISIBLE, ''))
}

/** Starts the digest that Git would give a file of this size. */
export function blobHash(size: number): Hash {
  return createHash('sha1').update(`blob ${size}\0`)
}

export function blobId(content: Buffer): string {
  return blobHash(content.length).update(content).digest('hex')
}

/** As Go and Git sort. JavaScript's own order differs outside the Basic Multilingual Plane. */
export function inByteOrder(names: Iterable<string>): string[] {
  return Array.from(names, (name) => ({ name, bytes: Buffer.from(name) }))
    .sort((a, b) => Buffer.compare(a.bytes, b.bytes))
    .map(({ name }) => name)
}

/** A path's directory and its last name. */
export function splitPath(path: string): [directory: string, name: string] {
  const slash = path.lastIndexOf('/')
  return [path.slice(0, Math.max(slash, 0)), path.slice(slash + 1)]
}

export function notAFile(path: string): Failure {
  return sourceError(`${JSON.stringify(path)} is not a file in this source.`)
}
