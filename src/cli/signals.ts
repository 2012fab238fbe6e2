/** Aborts on Ctrl-C, SIGTERM or a closed terminal, for an orderly stop. Asking again a second later exits at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController()
  let firstAskedAt: number | undefined
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      // npm passes on a Ctrl-C that the terminal has already delivered, so one press can arrive twice.
      firstAskedAt ??= Date.now()
      if (Date.now() - firstAskedAt > 1000) process.exit(130)
      stop.abort()
    })
  }
  return stop.signal
}
