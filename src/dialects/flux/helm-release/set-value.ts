// An assignment such as `a.b[0]=c`, read as Helm's --set reads it.
import { Failure } from '../../../delivery/failure.ts'
import { dig, isMap, type Json, type JsonMap, longInteger } from '../../../manifest/json.ts'

const LARGEST_INDEX = 65_536
const ASSIGNMENT = /((?:\\.|[^\\=,])*)=(?:\{((?:\\.|[^\\}])*)\},?|((?:\\.|[^\\,])*)\\?(?:,|$))/sy
const STEP = /((?:\\.|[^\\.[])+)((?:\[\d+\])*)(?:\.(?=.)|$)/sy

/** Changes `values` in place. Its errors quote nothing, since the text may be a secret. */
export function assign(values: JsonMap, path: string, text: string, literal: boolean): void {
  if (literal) return put(values, stepsOf(path), text)
  const isQuoted = /^(["']).*\1$/s.test(text)
  const line = `${path}=${isQuoted ? text.replace(/^["']+|["']+$/g, '') : text}`
  const read = (written: string): Json => (isQuoted ? unescaped(written) : typed(unescaped(written)))

  for (let at = 0; at < line.length; at = ASSIGNMENT.lastIndex) {
    ASSIGNMENT.lastIndex = at
    const [, key, list, single = ''] = ASSIGNMENT.exec(line) ?? []
    if (key === undefined)
      throw new Failure('Helm reads a comma in it as the start of another value. Set "literal: true"')
    put(values, stepsOf(key), list === undefined ? read(single) : list.split(/(?<!\\),/).map(read))
  }
}

function stepsOf(path: string): (string | number)[] {
  const steps: (string | number)[] = []
  for (let at = 0; at === 0 || at < path.length; at = STEP.lastIndex) {
    STEP.lastIndex = at
    const [, key, brackets = ''] = STEP.exec(path) ?? []
    const indexes = (brackets.match(/\d+/g) ?? []).map(Number)
    if (key === undefined || key === '__proto__' || indexes.some((index) => index > LARGEST_INDEX))
      throw new Failure('the path is not one such as a.b[0].c')
    steps.push(unescaped(key), ...indexes)
  }
  return steps
}

function put(holder: JsonMap | Json[], [step = '', ...rest]: (string | number)[], value: Json): void {
  if (Array.isArray(holder)) while (holder.length < Number(step)) holder.push(null)
  if (rest.length === 0) return void Object.assign(holder, { [step]: value })

  const wantsList = typeof rest[0] === 'number'
  const child = dig(holder, step) ?? (wantsList ? [] : {})
  if (!(wantsList ? Array.isArray(child) : isMap(child)))
    throw new Failure(`the path leads through a value that is not a ${wantsList ? 'list' : 'map'}`)
  Object.assign(holder, { [step]: child })
  put(child as JsonMap | Json[], rest, value)
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, '$1')
}

function typed(text: string): Json {
  if (/^(?:true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase()) as Json
  const isInteger = /^(?:0|[1-9]\d*|[+-]\d+)$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)
  return isInteger ? longInteger(BigInt(text)) : text
}
