import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENT_NAMES } from "../../src/agents/registry.ts";
import { project } from "../support/fixtures.ts";

test("doctor passes with Node and git alone, and says how to get the agents", async () => {
  const findings = await project({}, { git: false }).json(["doctor"]);
  const byName = Object.fromEntries(findings.map((finding) => [finding.name, finding]));
  expect(Object.keys(byName)).toEqual(expect.arrayContaining(AGENT_NAMES));
  expect(byName).toMatchObject({
    node: { ok: true, detail: process.versions.node },
    git: { ok: true },
    home: { ok: true },
    codex: { ok: false, required: false, detail: expect.stringContaining("@openai/codex") },
  });
});

test("doctor fails on an old git and a home that cannot be made, and names the cures", async () => {
  const place = project({ file: "" }, { git: false });
  rmSync(join(place.bin, "git"));
  writeFileSync(join(place.bin, "git"), "#!/bin/sh\necho git version 2.9.5\n", { mode: 0o755 });
  const { code, stdout } = await place.pawl(["doctor"], { env: { PAWL_HOME: join(place.dir, "file", "home") } });
  expect(code).toBe(1);
  expect(stdout).toContain("2.9.5 is too old. Get 2.38 or later");
  expect(stdout).toContain("Set PAWL_HOME");
  expect(stdout).toContain("Pawl cannot run without: git, home.");
});
