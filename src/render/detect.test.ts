import { expect, test } from 'vitest'
import { configMap, failureOf, render } from '../../test/support/rendering.ts'
import type { Recipe } from '../delivery/recipe.ts'
import { chooseTool } from './detect.ts'

test.each([
  [['a.yaml'], {}, 'directory'],
  [['Chart.yaml'], {}, 'helm'],
  [['kustomization.yml'], {}, 'kustomize'],
  [['Chart.yaml', 'Kustomization'], {}, 'kustomize'],
  [['Kustomization/'], {}, 'directory'],
  [['Chart.yaml', 'kustomization.yaml'], { tool: 'helm' }, 'helm'],
  [['Chart.yaml', 'kustomization.yaml'], { disabledTools: ['kustomize'] }, 'helm'],
  [['Chart.yaml', 'kustomization.yaml'], { tool: 'helm', disabledTools: ['helm'] }, 'directory'],
])('%j with %j is for %s', (names, recipe, tool) => {
  const listing = names.map((name) => ({
    name: name.replace('/', ''),
    type: name.endsWith('/') ? ('directory' as const) : ('file' as const),
  }))
  expect(chooseTool(recipe as Recipe, listing)).toBe(tool)
})

const files = { 'apps/web/a.yaml': configMap('a'), 'apps/README': '', current: { link: 'apps/web' } }

test.each([
  ['apps/wbe/prod', 'the path "apps/wbe/prod" does not exist. "apps" holds README, web/'],
  ['nothing', `the path "nothing" does not exist. The repository's root holds apps/, current`],
  ['apps/web/a.yaml', 'the path "apps/web/a.yaml" is a file. Name its folder, "apps/web", instead'],
  ['/apps/web', 'the path "/apps/web" is an absolute path. Use a relative one'],
  ['../apps', 'the path "../apps" leads outside the repository'],
])('the path %s fails', async (path, message) => {
  expect(await failureOf(files, { path })).toBe(message)
})

test.each(['./apps/web/', 'current', '', '.'])('the path %j is found', async (path) => {
  expect(await render(files, { path, directory: { recurse: true } })).toMatchObject([
    { file: 'apps/web/a.yaml' },
  ])
})
