// Nothing of Lading's own runs after a SIGKILL, so a small shell outlives it to clean up: it reads a
// pipe from this process and, when the pipe closes, kills the process groups and removes the folders
// still on its list. It evaluates nothing that it reads.
import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'

const SCRIPT = `
trap '' INT TERM HUP
nl='
'
list=$nl
while IFS= read -r line; do
  item=\${line#?}
  case $line in
    +*) list=$list$item$nl ;;
    -*) case $list in *"$nl$item$nl"*) list=\${list%%"$nl$item$nl"*}$nl\${list#*"$nl$item$nl"} ;; esac ;;
  esac
done
set -f
IFS=$nl
for item in $list; do case $item in [0-9]*) kill -s KILL -- "-$item" ;; esac; done
for item in $list; do case $item in /*) rm -rf -- "$item" || { sleep 1; rm -rf -- "$item"; } ;; esac; done
`

let pipe: Socket | undefined

function tell(line: string): void {
  if (!pipe) {
    const warden = spawn('/bin/sh', ['-c', SCRIPT, 'lading-warden'], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
    })
    warden.unref()
    pipe = warden.stdin as Socket
    pipe.unref()
    // Losing the warden costs only the clean-up after a crash.
    pipe.on('error', () => {})
    warden.on('error', () => {})
  }
  pipe.write(`${line}\n`)
}

function guard(item: string): () => void {
  tell(`+${item}`)
  return () => tell(`-${item}`)
}

/** Kills a process group when this process ends, however it ends. Call the result to let it go. */
export function killOnExit(groupId: number): () => void {
  return guard(String(groupId))
}

/** Removes a folder when this process ends, however it ends. Call the result to let it go. */
export function removeOnExit(folder: string): () => void {
  if (!/^\/[^\n]+$/.test(folder)) throw new Error(`not an absolute path on one line: ${folder}`)
  return guard(folder)
}
