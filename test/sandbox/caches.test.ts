import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { privateCaches } from "../../src/sandbox/caches.ts";
import { project } from "../support/fixtures.ts";

test("Gradle gets a home that it can write in, with the user's settings and downloads and without their locks", () => {
  const dist = "wrapper/dists/gradle-8-bin/hash";
  const files = [
    "gradle.properties",
    `${dist}/gradle-8/bin/gradle`,
    `${dist}/a.zip.lck`,
    "caches/modules-2/a",
    "daemon/a",
  ];
  const repo = project(Object.fromEntries(files.map((file) => [`own/${file}`, file])));
  const own = join(repo.dir, "own");
  const cachesWith = (allowWrite, name) =>
    privateCaches(join(repo.home, name), {
      cwd: repo.dir,
      env: { ...repo.env, GRADLE_USER_HOME: own },
      allowWrite,
      offline: true,
    });

  const { GRADLE_USER_HOME: home, GRADLE_RO_DEP_CACHE } = cachesWith([], "closed");
  expect(files.filter((file) => existsSync(join(home, file)))).toEqual(files.slice(0, 2));
  expect(readFileSync(join(home, files[1]), "utf8")).toBe(files[1]);
  expect(lstatSync(join(home, dist)).isDirectory()).toBe(true);
  expect(GRADLE_RO_DEP_CACHE).toBe(join(own, "caches"));

  const allowed = cachesWith([own], "open");
  expect([allowed.GRADLE_USER_HOME, allowed.GRADLE_RO_DEP_CACHE]).toEqual([own, undefined]);
});
