import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    maxWorkers: 2,
    maxConcurrency: 6,
    projects: [
      // Pure logic, beside its source.
      { test: { name: 'unit', include: ['src/**/*.test.ts'], testTimeout: 30_000 } },
      // Real programs, but no cluster.
      {
        test: {
          name: 'local',
          include: ['test/local/**/*.test.ts'],
          globalSetup: 'test/support/install-tools.ts',
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      // One sandbox shared by all files.
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: ['test/support/install-tools.ts', 'test/support/shared-sandbox.ts'],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
})
