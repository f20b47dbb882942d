import { expect, test } from "vitest";
import { DenialWatcher } from "../../src/sandbox/denials.ts";
import { diagnoseBubblewrap } from "../../src/sandbox/trial.ts";
import { project } from "../support/fixtures.ts";

const RESTRICTED = { "proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n" };

test.each([
  ["Ubuntu 24.04", RESTRICTED, /AppArmor restricts.*userns, }' \| sudo tee/],
  ["later Ubuntu", { ...RESTRICTED, "etc/apparmor.d/bwrap-userns-restrict": "" }, /apparmor_parser -R.*sudo tee/],
  ["Docker on Ubuntu", { ...RESTRICTED, ".dockerenv": "" }, /--security-opt seccomp=unconfined/],
  ["a hardened kernel", { "proc/sys/user/max_user_namespaces": "0\n" }, /sysctl -w user.max_user_namespaces=/],
  ["any other", { "proc/sys/kernel/unprivileged_userns_clone": "1\n" }, /Allow unprivileged user namespaces/],
])("a failed bubblewrap on %s gets its own cure", (_, files, cure) => {
  const text = diagnoseBubblewrap("bwrap: setting up uid map: Permission denied\n", project(files, { git: false }).dir);
  expect(text).toContain("(bwrap: setting up uid map: Permission denied)");
  expect(text).toMatch(cure);
});

test("Claude Code's helper dying in every command is noticed", () => {
  const watcher = new DenialWatcher("claude's sandbox");
  const output = "Exit code 1\napply-seccomp: write /proc/self/setgroups (nested userns is capability-restricted)";
  expect([watcher.read(output), watcher.read(output)][1]).toMatch(
    /every command: bubblewrap cannot work.*--no-sandbox/s,
  );
});
