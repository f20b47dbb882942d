import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProvidedFiles } from "../../src/checkouts/provided-files.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { project } from "../support/fixtures.ts";

async function monorepoSupplies(copy) {
  const repo = project({ ".gitignore": "node_modules\n.env\n.venv\ncache\n*.dat\n", "packages/a/index.js": "" });
  const ignored = `node_modules/x/node_modules/y packages/a/node_modules/z packages/a/cache/c config/.env cache/c
    .venv/pyvenv.cfg .venv/lib/node_modules/j sets/1.dat sets/1.dat.dat sets/deep/2.dat`;
  repo.write(Object.fromEntries(ignored.split(/\s+/).map((path) => [path, ""])));
  const { copies, warnings } = await findProvidedFiles(
    await requireRepository(repo.dir, repo.env),
    { copy, link: [] },
    repo.env,
  );
  return { paths: copies.map(({ path }) => path), warnings };
}

test("by default each package gets its node_modules, and no part of a virtualenv comes along", async () => {
  expect(await monorepoSupplies(undefined)).toEqual({
    paths: ["config/.env", "node_modules", "packages/a/node_modules"],
    warnings: [],
  });
});

test("a copy pattern may start with ./, and one that matches nothing is named", async () => {
  expect(await monorepoSupplies(["./cache", "*.dat", "cahce"])).toEqual({
    paths: ["cache", "sets/1.dat", "sets/1.dat.dat", "sets/deep/2.dat"],
    warnings: [expect.stringContaining('"cahce" matches no')],
  });
});

async function supplies(repo, config) {
  return findProvidedFiles(await requireRepository(repo.dir, repo.env), { link: [], ...config }, repo.env);
}

test("a package that flit has linked into a virtualenv leads to the checkout", async () => {
  const files = { ".gitignore": ".venv\n", "pkg/__init__.py": "" };
  const [repo, checkout] = [project(files), project(files)];
  const packages = ".venv/lib/python3.11/site-packages";
  repo.write({ ".venv/pyvenv.cfg": "", [`${packages}/other.py`]: "" });
  symlinkSync(join(repo.dir, "pkg"), join(repo.dir, packages, "pkg"));
  const { environments } = await supplies(repo);
  environments[0].create(checkout.dir);
  expect(realpathSync(join(checkout.dir, packages, "pkg"))).toBe(realpathSync(join(checkout.dir, "pkg")));
});

test("a compiled extension that checkouts will lack is named", async () => {
  const repo = project({ ".gitignore": "*.so\n.venv\n", "pkg/fast.c": "" });
  repo.write({ "pkg/fast.cpython-311-x86_64-linux-gnu.so": "", ".venv/lib/other.abi3.so": "" });
  expect((await supplies(repo)).warnings).toEqual([expect.stringContaining("extension pkg/fast.cpython-311")]);
  for (const config of [{ setup: "pip install -e ." }, { copy: ["*.so"] }])
    expect((await supplies(repo, config)).warnings).toEqual([]);
});
