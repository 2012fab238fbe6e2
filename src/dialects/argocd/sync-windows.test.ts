import { expect, test } from 'vitest'
import { toSyncWindow } from './sync-windows.ts'

const SUBJECT = { name: 'web', namespace: 'shop', cluster: { server: 'https://prod.test', name: 'prod' } }
const NIGHT = { schedule: '0 22 * * *', duration: '4h', applications: ['*'] }

function blocked(time, ...syncWindows) {
  const window = toSyncWindow(
    { name: 'p', spec: { syncWindows } },
    SUBJECT,
    Date.parse(`2030-01-02T${time}Z`),
  )
  return [window?.automatic && 'automatic', window?.manual && 'manual'].filter(Boolean).join(' ')
}

test.each([
  ['21:59:59', ''],
  ['22:00:00', 'automatic manual'],
  ['01:59:59', 'automatic manual'],
  ['02:00:00', ''],
])('a deny window across midnight, at %s', (time, expected) => {
  expect(blocked(time, { ...NIGHT, kind: 'deny' })).toBe(expected)
})

test('allow windows block outside themselves, a deny beats them, and manualSync exempts people', () => {
  const allow = { ...NIGHT, kind: 'allow' }
  expect([blocked('12:00:00', allow), blocked('23:00:00', allow)]).toEqual(['automatic manual', ''])
  expect(blocked('12:00:00', allow, { ...allow, schedule: '0 11 * * *' })).toBe('')
  expect(blocked('23:00:00', allow, { ...NIGHT, kind: 'deny', manualSync: true })).toBe('automatic')
})

test('the time zone counts', () => {
  expect(blocked('13:30:00', { ...NIGHT, kind: 'deny', timeZone: 'Asia/Tokyo' })).toBe('automatic manual')
})

test.each([
  [{}, false],
  [{ applications: ['api'], clusters: ['prod'] }, true],
  [{ applications: ['api'], clusters: ['prod'], andOperator: true }, false],
  [{ namespaces: ['sh*'], clusters: ['https://prod.test'], andOperator: true }, true],
])('selectors %j', (selectors, expected) => {
  expect(blocked('23:00:00', { ...NIGHT, applications: undefined, kind: 'deny', ...selectors }) !== '').toBe(
    expected,
  )
})

test.each([
  { schedule: 'at night' },
  { schedule: '0 0 22 * * *' },
  { duration: '4' },
  { timeZone: 'Mars/Olympus' },
  { kind: 'Deny' },
])('one that cannot be read blocks: %j', (broken) => {
  expect(blocked('12:00:00', { ...NIGHT, kind: 'deny', ...broken })).toBe('automatic manual')
})
