import { defineConfig } from "vitest/config";

// Apart from the other suites because it needs the npm registry, which they must do without.
export default defineConfig({
  test: { include: ["test/install/*.test.ts"], testTimeout: 600_000, hookTimeout: 120_000 },
});
