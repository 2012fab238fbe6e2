// Repository URLs as text. These accept anything, valid or not; address.ts decides what may be fetched.

/** `user@host:path`, the short form of an SSH URL. */
const SCP_FORM = /^([^/:]*@(?:\[[^\]/]*\]|[^/:@]*)):/
const WITH_SCHEME = /^(\s*[a-z][a-z\d+.:-]*:\/\/)(.*)$/is
const WELL_FORMED_AUTHORITY = /^(?:[^/]*@)?(?:\[[^\]/]*\]|[^/:@]*)(?::\d+)?(?=\/|$)/

/**
 * The form in which Argo CD compares URLs: lower case, without `.git`, and both spellings of SSH as
 * `user@host/path`. For comparing only: it keeps a password, and a server may mind the case.
 */
export function normalizeGitUrl(url: string): string {
  return url
    .trim()
    .toLowerCase()
    .replace(SCP_FORM, '$1/')
    .replace(/^ssh:\/\//, '')
    .replace(/\.git$/, '')
}

/** The host's name in lower case, without port or brackets. Empty if there is none. */
export function hostOf(url: string): string {
  const { rest } = splitLogin(url.trim())
  const [, inBrackets, name] = /^(?:\[([^\]]*)\]|([^/:?#]*))/.exec(rest) ?? []
  return (inBrackets ?? name ?? '').toLowerCase()
}

/** Fit to show. The user goes too, as it is often a token, except in SSH, where it is part of the address. */
export function redactUrl(url: string): string {
  const { scheme, login, rest } = splitLogin(url)
  const isSsh = /^\s*ssh:/i.test(scheme) || SCP_FORM.test(url)
  const user = isSsh && login ? `${login.split(':')[0]}@` : ''
  return `${scheme}${user}${rest.replace(/\?.*/s, '')}`
}

/** Cuts a URL into `scheme://`, `user:password`, and the rest from the host on. */
export function splitLogin(url: string): { scheme: string; login: string; rest: string } {
  const [, scheme = '', after = url] = WITH_SCHEME.exec(url) ?? []
  // Where the URL is malformed, as with a slash in the password, all before the last `@` may be secret.
  const authority = SCP_FORM.exec(url)?.[1] ?? WELL_FORMED_AUTHORITY.exec(after)?.[0] ?? after
  const at = authority.lastIndexOf('@')
  return { scheme, login: after.slice(0, Math.max(at, 0)), rest: after.slice(at + 1) }
}
