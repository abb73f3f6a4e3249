import { defineConfig } from 'vitest/config'

const conditions = ['weir-source', 'node']
/** These need no service, but start the command so often that they would hold up `npm test`. */
const slow = ['test/rewind/embedded.test.ts', 'test/runner/embedded.test.ts']

export default defineConfig({
  ssr: { resolve: { conditions } },
  test: {
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // A test that starts would clear the mocks of those that run beside it.
    clearMocks: false,
    projects: [
      {
        extends: true,
        test: {
          name: 'local',
          include: ['test/**/*.test.ts'],
          exclude: ['test/kafka/**', 'test/vectors/**', ...slow],
        },
      },
      {
        extends: true,
        test: {
          name: 'kafka',
          include: ['test/kafka/**/*.test.ts', ...slow],
          globalSetup: 'test/services/global-setup.ts',
          setupFiles: 'test/services/own-registry.ts',
          testTimeout: 120_000,
        },
      },
      { extends: true, test: { name: 'vectors', include: ['test/vectors/**/*.test.ts'] } },
    ],
  },
})
