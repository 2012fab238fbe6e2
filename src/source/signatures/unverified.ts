import { Failure } from '../../delivery/failure.ts'

/** A signature was asked for, and none by a trusted key was found. */
export class Unverified extends Failure {
  readonly subject: 'commit' | 'tag' | 'artifact'

  constructor(subject: Unverified['subject'], message: string) {
    super(message, { code: 'SourceError' })
    this.subject = subject
  }
}
