// A template can call a function only by writing its name, so these may be wrongly true but not wrongly false.
// They only spare work for the charts that do neither.
export interface Habits {
  looksUp: boolean
  readsClock: boolean
}

export const NO_HABITS: Habits = { looksUp: false, readsClock: false }

export function habitsIn(contents: Buffer[], known: Habits): Habits {
  return {
    looksUp: known.looksUp || contents.some((content) => content.includes('lookup')),
    readsClock: known.readsClock || contents.some((content) => /\b(?:now|ago)\b/.test(actionsIn(content))),
  }
}

/** The text between `{{` and `}}`, where "now" is not just an English word. */
function actionsIn(content: Buffer): string {
  return content
    .toString('latin1')
    .split('{{')
    .slice(1)
    .map((rest) => rest.split('}}', 1)[0])
    .join('\n')
}
