import { expect } from 'vitest'
import { Failure } from '../../src/delivery/failure.ts'
import { prepareRender } from '../../src/render/render.ts'
import { type Files, memoryTree } from './memory-tree.ts'

/** Prepares the folder `app`, unless the recipe says otherwise. */
export function prepare(files: Files, { helm = {}, capabilities, ...recipe } = {}) {
  return prepareRender({
    tree: memoryTree(files),
    recipe: {
      path: 'app',
      directory: {},
      kustomize: {},
      helm: { releaseName: 'demo', namespace: 'web', ...helm },
      ...recipe,
    },
    capabilities,
  })
}

export async function render(files: Files, recipe = {}) {
  return (await prepare(files, recipe)).run()
}

export async function objectsOf(files: Files, recipe = {}) {
  return (await render(files, recipe)).map(({ object }) => object)
}

/** The message of a render that must fail, once it is known to be a RenderError with no scratch path in it. */
export async function failureOf(files: Files, recipe = {}) {
  const error = await render(files, recipe).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(Failure)
  expect(error.code).toBe('RenderError')
  expect(error.message).not.toMatch(/lading-\w+\/work-|repository\//)
  return error.message
}

export function configMap(name: string) {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`
}

/** As an editor on Windows may save them: with a byte-order mark and CRLF. */
export function savedOnWindows(files: Record<string, string>) {
  const saved = Object.entries(files).map(([path, text]) => [path, `\uFEFF${text.replaceAll('\n', '\r\n')}`])
  return Object.fromEntries(saved)
}

/** The paths whose content is part of the input key. */
export async function keyedPaths(files: Files, recipe = {}) {
  const { inputKey } = await prepare(files, recipe)
  const keyed: string[] = []
  for (const [path, content] of Object.entries(files)) {
    const changed =
      typeof content === 'string' ? `${content}\n` : 'link' in content && { link: `./${content.link}` }
    if ((await prepare({ ...files, [path]: changed || 'other' }, recipe)).inputKey !== inputKey)
      keyed.push(path)
  }
  return keyed
}
