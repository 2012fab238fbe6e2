import { expect, test, vi } from 'vitest'
import { ApplicationWriter } from './application-writer.ts'

const AUTOMATIC = { initiatedBy: { automated: true }, sync: {} }
const statusIn = (phase): any => ({
  operationState: { phase, operation: AUTOMATIC, startedAt: '2026-01-01T00:00:00Z' },
})

test.for([
  ['its own request is taken away', AUTOMATIC, false],
  [
    'a request that came meanwhile stays, and gets a pass',
    { initiatedBy: { username: 'ann' }, sync: {} },
    true,
  ],
] as const)('when a sync ends, %s', async ([, operation, stays]) => {
  const app: any = { metadata: { name: 'web' }, operation, status: statusIn('Running') }
  const patch = async (_kind, _name, steps) => ({
    ...app,
    operation: steps.some(({ op, path }) => op === 'remove' && path === '/operation') ? undefined : operation,
  })
  const [onWrite, onOvertaken] = [vi.fn(), vi.fn()]
  const tools: any = { client: { patch }, events: { record() {} }, lastWritten() {}, onWrite, onOvertaken }
  await new ApplicationWriter(app, tools).writeStatus(() => statusIn('Succeeded'))
  expect(onWrite.mock.calls[0][0].operation).toBe(stays ? operation : undefined)
  expect(onOvertaken).toHaveBeenCalledTimes(Number(stays))
})
