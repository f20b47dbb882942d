import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    // `npm run test:slow` has the tests that make many whole runs.
    include: [mode === "slow" ? "test/**/*.slow.test.ts" : "test/**/!(*.slow).test.ts"],
    exclude: ["test/real/**", "test/install/**"],
    globalSetup: "test/support/build.ts",
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on child processes, so more workers than cores keeps the cores busy.
    maxWorkers: 3,
    // No test mocks a module, and loading the source once per worker saves a tenth of the time.
    isolate: false,
  },
}));
