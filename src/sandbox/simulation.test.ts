import { expect, onTestFinished, test, vi } from 'vitest'
import { KubeClient } from '../kube/client.ts'
import { Simulation } from './simulation.ts'

test('an object that keeps failing is reported once and retried, and the others go on', async () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const notices: string[] = []
  const visits: string[] = []
  const simulation = new Simulation(new KubeClient({ server: 'https://127.0.0.1:1', user: {} }), (text) =>
    notices.push(text),
  )
  const wake = simulation.loop('Pod', async (key) => {
    visits.push(key)
    if (key === 'team/bad') throw new Error('refused')
    return undefined
  })

  wake('team/bad')
  wake('team/good')
  await vi.advanceTimersByTimeAsync(60_000)
  simulation.stop()
  expect(visits.filter((key) => key === 'team/good')).toHaveLength(1)
  expect(visits.length).toBeGreaterThan(7)
  expect(notices).toEqual(['Cannot simulate Pod team/bad, still trying: refused'])
})
