import { join } from "node:path";
import { expect, test } from "vitest";
import { configLayers, loadConfig } from "../../src/platform/config.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";

function workspace(files, env = {}) {
  const made = project(files, { git: false });
  return workspaceOf(made.dir, { ...made.env, ...env });
}

const planIn = (folder, more = {}) => JSON.stringify({ experiment: { plan_directory: folder, ...more } });

test("each layer wins over those below it, key by key", () => {
  const files = ["../home/.poe-code", "../home/.pawl", ".poe-code", ".pawl"];
  const written = {};
  for (const [index, folder] of files.entries()) {
    written[join(folder, "config.json")] = planIn(folder, index === 0 ? { tui: true } : {});
    expect(loadConfig(workspace(written)).experiment).toEqual({ plan_directory: folder, tui: true });
  }
  const poe = { POE_EXPERIMENT_PLAN_DIRECTORY: "poe", POE_EXPERIMENT_TUI: "0" };
  expect(loadConfig(workspace(written, poe)).experiment).toEqual({ plan_directory: "poe", tui: false });
  const both = workspace(written, { ...poe, PAWL_EXPERIMENT_PLAN_DIRECTORY: "pawl" });
  expect(loadConfig(both).experiment.plan_directory).toBe("pawl");
  expect(
    configLayers(both)
      .map((layer) => layer.origin)
      .slice(0, 5),
  ).toEqual(["user", "user", "repository", "repository", "environment"]);
});

test("a BOM, CRLF, tabs and poe-code's own keys change nothing", () => {
  const text =
    '\uFEFF{\r\n\t"core": {"apiKey": 1},\r\n\t"experiment": {\r\n\t\t"tui": true,\r\n\t\t"other": 2\r\n\t}\r\n}';
  expect(loadConfig(workspace({ ".poe-code/config.json": text, ".pawl/config.json": "" }))).toEqual({
    experiment: { tui: true },
    sandbox: { measuredCode: false },
  });
});

test.each([
  ['{\n"experiment": {\n"tuj": true}}', /config\.json:3: tuj is not a known key\. Did you mean "tui"\?/],
  ['{\n"experiment": {"tui": "maybe"}}', /config\.json:2: tui "maybe" is not true or false/],
  ['{\n"experiment": {"tui": true}\n"plan": {}}', /config\.json:\d: this is not valid JSON/],
  ["[]", /config\.json:1: the content must be keys with values/],
])("%j is refused with its line", (text, message) => {
  expect(() => loadConfig(workspace({ ".pawl/config.json": text }))).toThrow(message);
});

test("a bad variable is named", () => {
  expect(() => loadConfig(workspace({}, { POE_EXPERIMENT_TUI: "maybe" }))).toThrow(/^POE_EXPERIMENT_TUI: /);
});
