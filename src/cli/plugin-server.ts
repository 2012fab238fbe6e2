import { Failure } from '../delivery/failure.ts'

export function pluginServer(flags: { config: string; socketDir: string }): Promise<void> {
  return Promise.reject(new Failure(`${flags.config} cannot be served yet`))
}
