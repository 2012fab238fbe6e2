// As much of Protocol Buffers' encoding as the plugin protocol uses.
import { renderError } from '../../../delivery/failure.ts'

export type Field = [number: number, value: number | boolean | string | Buffer]

const VARINT = 0
const SIZED = 2
const FIXED_WIDTHS: Record<number, number> = { 1: 8, 5: 4 }
const LONGEST_VARINT = 10

export function encode(...fields: Field[]): Buffer {
  return Buffer.concat(
    fields.flatMap(([number, value]) => {
      if (typeof value === 'number' || typeof value === 'boolean') {
        return [varint(number * 8 + VARINT), varint(Number(value))]
      }
      const bytes = typeof value === 'string' ? Buffer.from(value) : value
      return [varint(number * 8 + SIZED), varint(bytes.length), bytes]
    }),
  )
}

function varint(value: number): Buffer {
  const bytes: number[] = []
  let rest = value
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128))
  return Buffer.from([...bytes, rest])
}

/** A message that has been read. A field that is absent is false or empty. */
export class Message {
  readonly #fields: Field[] = []

  constructor(bytes: Buffer) {
    let at = 0
    const take = (length: number | undefined): Buffer => {
      if (length === undefined || at + length > bytes.length) throw malformed()
      return bytes.subarray(at, (at += length))
    }
    const takeVarint = (): number => {
      for (let index = 0, value = 0; index < LONGEST_VARINT; index++) {
        const byte = take(1).readUInt8()
        value += (byte % 128) * 128 ** index
        if (byte < 128) return value
      }
      throw malformed()
    }

    while (at < bytes.length) {
      const tag = takeVarint()
      const type = tag % 8
      const value = type === VARINT ? takeVarint() : take(type === SIZED ? takeVarint() : FIXED_WIDTHS[type])
      this.#fields.push([Math.floor(tag / 8), value])
    }
  }

  flag(number: number): boolean {
    return Boolean(this.#fields.findLast(([found]) => found === number)?.[1])
  }

  all(number: number): Buffer[] {
    return this.#fields.flatMap(([found, value]) =>
      found === number && Buffer.isBuffer(value) ? [value] : [],
    )
  }

  text(number: number): string {
    return this.all(number).at(-1)?.toString() ?? ''
  }
}

export function malformed(): Error {
  return renderError('a message of the plugin protocol is malformed')
}
