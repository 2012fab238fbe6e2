import { describe, expect, test } from 'vitest'
import { decode } from '../template/bytes.ts'
import { toValue } from '../template/data.ts'
import { show } from '../template/format.ts'
import { compileExpr, NilError } from './expr.ts'
import { parseInstant } from './time.ts'

const app = {
  name: 'café',
  labels: { 'example.com/team': 'shop' },
  replicas: 3,
  startedAt: '2024-05-01T10:00:00Z',
  conditions: [{ type: 'SyncError' }, { type: 'Orphaned' }],
  long: 'a'.repeat(5000),
  many: Array.from({ length: 200 }, (_, index) => index),
}
const scope = { variables: toValue({ app }) as any, now: () => parseInstant('2024-05-01T12:07:30+02:00') }
const run = (text) => decode(show(compileExpr(text)(scope)))

describe('an expression', () => {
  test.each([
    ['app.name == "café" and len(app.name) == 4', 'true'],
    ["app.labels['example.com/team'] in ['shop', 'bank']", 'true'],
    ["app.name not in ['café']", 'false'],
    ["'example.com/team' in app.labels", 'true'],
    ['app.absent', '<nil>'],
    ['app.absent?.deeper.still', '<nil>'],
    ["app.absent?.deeper ?? 'none'", 'none'],
    ['app.absent != nil && app.absent.deeper', 'false'],
    ['true or false and false', 'true'],
    ['not true or true', 'true'],
    ['!(1 < 2)', 'false'],
    ['1 + 2 * 3 - -1', '8'],
    ['7 / 2 >= 3.5 && 7 % 2 == 1.0', 'true'],
    ["app.replicas > 2 ? 'many' : 'few'", 'many'],
    ["app.name matches '^caf.$' && app.name startsWith 'c' && app.name not contains 'x'", 'true'],
    ["any(app.conditions, {.type endsWith 'Error'})", 'true'],
    ["all(app.conditions, #.type == 'SyncError')", 'false'],
    ['map(app.conditions, .type)', '[SyncError Orphaned]'],
    ["join(map(filter(app.conditions, len(.type) > 8), upper(.type)), ',')", 'SYNCERROR'],
    ['app.conditions[-1].type // the last', 'Orphaned'],
    ['now().Sub(date(app.startedAt)).Minutes()', '7.5'],
    ["now() - date(app.startedAt) > 5 * duration('1m')", 'true'],
    ["date(app.startedAt).Add(duration('-1h30m'))", '2024-05-01 08:30:00 +0000 UTC'],
    ['now() - date(app.startedAt)', '7m30s'],
    ['app.constructor ?? app.__proto__ ?? process', '<nil>'],
    ["app.long + '!' matches '^(a+)+$'", 'false'],
  ])('%s gives %s', (text, expected) => expect(run(text)).toBe(expected))

  test.each([
    ['let x = 1; x', 'a variable (let) is not supported, at character 1'],
    ['app.name | upper()', 'a pipe (|) is not supported, at character 10'],
    ['app.name[1:2]', 'a slice ([a:b]) is not supported'],
    ['toJSON(app)', 'the function toJSON is not supported. Lading has all, any'],
    ['app.name = 1', '= is not expected, at character 10'],
    ["app.name == 'open", "' is not expected"],
    ['app.name ==', 'it ends too soon'],
    [String.raw`app.name matches '\d'`, 'Double the backslash'],
    ['('.repeat(110), 'it nests more than 100 deep'],
    ['app.name > 1', 'invalid operation: string > int'],
    ['app.name.Trim()', 'string has no function Trim'],
    ["join(split(app.long, ''), app.long)", 'larger than the limit'],
    ['all(app.many, all(app.many, len(app.long) > 0))', 'more than 1000000 steps'],
  ])('%s is refused', (text, message) => expect(() => run(text)).toThrow(message))

  test('tells a field of nothing from other faults', () => {
    expect(() => run('app.absent.deeper')).toThrow(NilError)
  })
})
