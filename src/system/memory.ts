// Watches the memory of a process group from outside. A cgroup would need root, and a resource limit
// holds for one process only and counts address space, of which Go and Node reserve far more than they use.
import { execFile } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { promisify } from 'node:util'

/** A program can pass the limit by what it fills in this time. One that ends sooner is never looked at. */
const INTERVAL_MS = 100

/** Calls `exceeded` once, if the group comes to hold more than the limit. Call the result to stop watching. */
export function watchMemory(groupId: number, maxBytes: number, exceeded: () => void): () => void {
  const strangers = new Set<string>()
  let watching = true

  async function look(): Promise<void> {
    try {
      const bytes = process.platform === 'linux' ? heldByProc(groupId, strangers) : await heldByPs(groupId)
      if (watching && bytes > maxBytes) return exceeded()
    } catch {
      // Out of file handles or processes for the moment. The next look may do better.
    }
    if (watching) timer.refresh()
  }

  const timer = setTimeout(() => void look(), INTERVAL_MS)
  return () => {
    watching = false
    clearTimeout(timer)
  }
}

/** `strangers` are the processes known to be in other groups, so that each of those is read only once. */
function heldByProc(groupId: number, strangers: Set<string>): number {
  const running = new Set(readdirSync('/proc').filter((name) => /^\d+$/.test(name)))
  for (const pid of strangers) if (!running.has(pid)) strangers.delete(pid)

  let bytes = 0
  for (const pid of running) {
    if (strangers.has(pid)) continue
    const stat = procFile(pid, 'stat')
    // The program's name is in brackets, and may hold anything.
    const [, , group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    if (Number(group) === groupId) {
      for (const [, kib] of procFile(pid, 'status').matchAll(/^Vm(?:RSS|Swap):\s*(\d+)/gm)) {
        bytes += Number(kib) * 1024
      }
    } else if (stat) strangers.add(pid)
  }
  return bytes
}

/** Empty if the process has ended, or is hidden from this user. */
function procFile(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1')
  } catch {
    return ''
  }
}

async function heldByPs(groupId: number): Promise<number> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-A', '-o', 'pgid=', '-o', 'rss='], { env: {} })
  const members = [...stdout.matchAll(new RegExp(`^ *${groupId} +(\\d+)`, 'gm'))]
  return members.reduce((bytes, [, kib]) => bytes + Number(kib) * 1024, 0)
}
