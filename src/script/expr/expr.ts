// A subset of expr-lang, over the values of Go templates. An expression reaches nothing but what it is given.
import { Budget, DEFAULT_LIMITS } from '../template/budget.ts'
import { decode, encode } from '../template/bytes.ts'
import { Fault } from '../template/errors.ts'
import { show } from '../template/format.ts'
import { define, type TemplateFunction } from '../template/functions.ts'
import { signedDuration } from '../template/sprig/dates.ts'
import { type Dict, type Method, Struct, typeOf, type Value, zeroOf } from '../template/value.ts'
import { operate } from './operators.ts'
import { type Link, type Node, parse } from './parser.ts'
import { Duration, parseInstant } from './time.ts'

export class ExprError extends Error {}
/** It named a field of something that is not there, which is usual until a status has been filled in. */
export class NilError extends ExprError {}

/** A function as a value: `time.Now()` in an expression, and `call .time.Now` in a template. */
export class Callable extends Struct {
  readonly call: Method

  constructor(call: Method) {
    super('func', [], [])
    this.call = call
  }
}

export interface Scope {
  variables: Dict
  now: () => Value
}

interface Run extends Scope {
  budget: Budget
  item?: Value
}

const OVER_LISTS: Record<string, (items: Value[], value: (item: Value) => Value) => Value> = {
  all: (items, value) => items.every((item) => truth(value(item))),
  any: (items, value) => items.some((item) => truth(value(item))),
  none: (items, value) => !items.some((item) => truth(value(item))),
  one: (items, value) => items.filter((item) => truth(value(item))).length === 1,
  count: (items, value) => BigInt(items.filter((item) => truth(value(item))).length),
  filter: (items, value) => items.filter((item) => truth(value(item))),
  find: (items, value) => items.find((item) => truth(value(item))) ?? null,
  map: (items, value) => items.map(value),
}
const FUNCTIONS: Record<string, TemplateFunction> = {
  len: define(['any'], (of) => {
    if (of instanceof Map) return BigInt(of.size)
    return BigInt((typeof of === 'string' ? Array.from(decode(of)) : listIn(of)).length)
  }),
  first: define(['any'], (of) => listIn(of)[0] ?? null),
  last: define(['any'], (of) => listIn(of).at(-1) ?? null),
  string: define(['any'], show),
  lower: define(['string'], (text) => encode(decode(text).toLowerCase())),
  upper: define(['string'], (text) => encode(decode(text).toUpperCase())),
  trim: define(['string'], (text) => encode(decode(text).trim())),
  hasPrefix: define(['string', 'string'], (text, prefix) => text.startsWith(prefix)),
  hasSuffix: define(['string', 'string'], (text, suffix) => text.endsWith(suffix)),
  split: define(['string', 'string'], (text, separator) => text.split(separator)),
  join: define(['list', '...string'], (items, [separator = ''], budget) => {
    budget.allow(items.length * separator.length)
    return items.map(show).join(separator)
  }),
  date: define(['string'], parseInstant),
  duration: define(['string'], (text) => {
    const milliseconds = signedDuration(text)
    if (milliseconds === undefined) throw new Fault(`"${text}" is not a duration`)
    return new Duration(BigInt(Math.round(milliseconds * 1e6)))
  }),
}
const NAMES = [...Object.keys(OVER_LISTS), ...Object.keys(FUNCTIONS), 'now'].sort()

/** Both this and the function that it gives throw an ExprError. */
export function compileExpr(text: string): (scope: Scope) => Value {
  const node = explained(() => parse(text, NAMES))
  return (scope) => explained(() => evaluate(node, { ...scope, budget: new Budget(DEFAULT_LIMITS) }))
}

function explained<T>(work: () => T): T {
  try {
    return work()
  } catch (error) {
    throw error instanceof Fault ? new ExprError(decode(error.message)) : error
  }
}

function evaluate(node: Node, run: Run): Value {
  run.budget.spend(1)
  switch (node.kind) {
    case 'constant':
      return node.value
    case 'variable':
      return (node.name === '#' ? run.item : run.variables.get(node.name)) ?? null
    case 'list':
      return node.items.map((item) => evaluate(item, run))
    case 'unary':
      return node.operator === '!'
        ? !truth(evaluate(node.of, run))
        : operate('*', -1n, evaluate(node.of, run))
    case 'choice':
      return evaluate(truth(evaluate(node.test, run)) ? node.yes : node.no, run)
    case 'chain':
      return follow(evaluate(node.of, run), node.links, run)
    case 'function':
      return call(node.name, node.args, run)
    case 'binary': {
      const { operator, right } = node
      const left = evaluate(node.left, run)
      if (operator === 'and' || operator === '&&') return truth(left) && evaluate(right, run)
      if (operator === 'or' || operator === '||') return truth(left) || evaluate(right, run)
      if (operator === '??') return left ?? evaluate(right, run)
      const other = evaluate(right, run)
      if (left !== null && other !== null)
        run.budget.read([left, other], operator === 'matches' ? 2 : undefined)
      return operate(operator, left, other)
    }
  }
}

function call(name: string, args: Node[], run: Run): Value {
  if (name === 'now') return run.now()
  const overList = OVER_LISTS[name]
  if (!overList) return FUNCTIONS[name]?.call(paidFor(args, run), run.budget)
  const [list, predicate] = args
  if (!list || !predicate || args.length > 2) throw new Fault(`${name} takes a list and a predicate`)
  return overList(listIn(evaluate(list, run)), (item) => evaluate(predicate, { ...run, item }))
}

function paidFor(args: Node[], run: Run): Value[] {
  const values = args.map((arg) => evaluate(arg, run))
  run.budget.read(values, 2)
  return values
}

function follow(start: Value, links: Link[], run: Run): Value {
  let value = start
  for (const link of links) {
    if (value === null && link.isOptional) return null
    const key = evaluate(link.key, run)
    if (value === null) throw new NilError(`cannot fetch ${decode(show(key))} from <nil>`)
    if (!link.args) {
      value = memberOf(value, key)
      continue
    }
    const member = value instanceof Map ? value.get(key) : undefined
    const called =
      member instanceof Callable ? member.call : value instanceof Struct && value.methods.get(show(key))
    if (!called) throw new Fault(`${typeOf(value)} has no function ${show(key)}`)
    value = called(paidFor(link.args, run)) ?? null
  }
  return value
}

function memberOf(of: Value, key: Value): Value {
  if (of instanceof Map) return of.get(key) ?? zeroOf(of)
  if (of instanceof Struct && of.fields.has(show(key))) return of.fields.get(show(key))
  if (!Array.isArray(of) || typeof key !== 'bigint')
    throw new Fault(`cannot fetch ${show(key)} from ${typeOf(of)}`)
  const item = of.at(Number(key))
  if (item === undefined) throw new NilError(`index out of range: ${key}`)
  return item
}

function listIn(value: Value): Value[] {
  if (value === null) throw new NilError('a list is needed, and not <nil>')
  if (!Array.isArray(value)) throw new Fault(`a list is needed, and not ${typeOf(value)}`)
  return value
}

function truth(value: Value): boolean {
  if (typeof value !== 'boolean') throw new Fault(`true or false is needed, and not ${typeOf(value)}`)
  return value
}
