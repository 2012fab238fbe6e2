// Places in a value, by key and position. Nothing here changes what it is given.
import { dig, isMap, type Json, textAt } from './json.ts'

export type Path = (string | number)[]

/** A JSON pointer (RFC 6901), read against the value so that positions become numbers. */
export function fromPointer(pointer: string, value: Json): Path {
  const path: Path = []
  for (const token of pointer.split('/').slice(1)) {
    const key = token.replaceAll('~1', '/').replaceAll('~0', '~')
    path.push(Array.isArray(dig(value, ...path)) && /^\d+$/.test(key) ? Number(key) : key)
  }
  return path
}

export function withoutPaths(value: Json, paths: Path[]): Json {
  const isKept = (key: string | number): boolean =>
    !paths.some((path) => path.length === 1 && path[0] === key)
  const trimmed = (child: Json, key: string | number): Json => {
    const below = paths.filter((path) => path.length > 1 && path[0] === key).map((path) => path.slice(1))
    return below.length > 0 ? withoutPaths(child, below) : child
  }
  if (Array.isArray(value)) return value.map(trimmed).filter((_, index) => isKept(index))
  if (!isMap(value)) return value
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key]) => isKept(key))
      .map(([key, child = null]) => [key, trimmed(child, key)]),
  )
}

/** Makes the maps on the way. A position past the end of a list adds to it; one further in is left alone. */
export function withValueAt(
  value: Json | undefined,
  [key, ...rest]: Path,
  replacement: Json,
): Json | undefined {
  if (key === undefined) return replacement
  if (typeof key === 'string') {
    const child = withValueAt(dig(value, key), rest, replacement)
    return child === undefined || (value != null && !isMap(value)) ? value : { ...value, [key]: child }
  }
  if (!Array.isArray(value)) return rest.length === 0 && value == null ? [replacement] : value
  if (key < value.length) return value.with(key, withValueAt(value[key], rest, replacement) ?? null)
  return rest.length === 0 ? [...value, replacement] : value
}

/** The same place in another state of the value, where a named entry may have moved. One that is absent there is past the end. */
export function correspondingPath(path: Path, from: Json, to: Json): Path {
  const found: Path = []
  for (const [depth, key] of path.entries()) {
    const name = typeof key === 'number' ? textAt(from, ...path.slice(0, depth + 1), 'name') : undefined
    const list = dig(to, ...found)
    const index =
      name !== undefined && Array.isArray(list)
        ? list.findIndex((entry) => textAt(entry, 'name') === name)
        : undefined
    found.push(index === undefined ? key : index < 0 ? Infinity : index)
  }
  return found
}

/** So that a map from which the only key was taken equals no map at all. */
export function withoutEmpties(value: Json | undefined): Json | undefined {
  if (Array.isArray(value))
    return value.length > 0 ? value.map((entry) => withoutEmpties(entry) ?? null) : undefined
  if (!isMap(value)) return value ?? undefined
  const entries = Object.entries(value)
    .map(([key, child]) => [key, withoutEmpties(child)] as const)
    .filter(([, child]) => child !== undefined)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

/** The fields of a value that a manager's `fieldsV1` names. */
export function ownedPaths(fields: Json | undefined, value: Json | undefined): Path[] {
  return Object.entries(isMap(fields) ? fields : {}).flatMap(([member, below]) => {
    const key = keyOfMember(member, value)
    if (key === undefined || dig(value, key) === undefined) return []
    const isLeaf = Object.keys(isMap(below) ? below : {}).length === 0
    return isLeaf ? [[key]] : ownedPaths(below, dig(value, key)).map((path) => [key, ...path])
  })
}

function keyOfMember(member: string, value: Json | undefined): string | number | undefined {
  if (member.startsWith('f:')) return member.slice(2)
  if (!/^[kv]:/.test(member) || !Array.isArray(value)) return undefined
  const wanted = JSON.parse(member.slice(2)) as Json
  // What was written may leave out a key that has a default, such as a port's protocol.
  const fits = (entry: Json): boolean =>
    isMap(wanted)
      ? Object.entries(wanted).every(([key, part]) => (dig(entry, key) ?? part) === part)
      : entry === wanted
  const index = value.findIndex(fits)
  return index < 0 ? undefined : index
}
