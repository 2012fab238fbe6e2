// Scripts are written for Lua 5.1, and the interpreter is 5.4. Two differences are beyond the reach of a library.

/** Stands between the operands of each `..`, so that 4/2 is joined as "2" and not as "2.0". */
const JOINT = '__joint'

const TOKEN =
  /(?:--)?\[(=*)\[[^]*?(?:\]\1\]|$)|--.*|(["'])(?:\\[^]|(?!\2)[^\\\n])*\2?|\.\.\.?|\d+(?:\.(?!\.)\d*)?/g

/** The script as a function of the joint. Its lines keep their numbers. */
export function forLua54(source: string): string {
  const body = source
    .replace(/^\uFEFF/, '')
    .replaceAll(/\r\n?/g, '\n')
    .replaceAll(TOKEN, (token) => {
      if (token === '..') return ` .. ${JOINT} .. `
      // In 5.1 an unknown escape, such as "\.", is the character itself. In 5.4 it is an error.
      return /^["']/.test(token)
        ? token.replaceAll(/\\([^])/g, (escape, next: string) =>
            /[abfnrtv\\"'\n\d]/.test(next) ? escape : next,
          )
        : token
    })
  return `local ${JOINT} = ...; ${body}`
}
