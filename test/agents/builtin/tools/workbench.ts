import { join } from "node:path";
import { Toolbox } from "../../../../src/agents/builtin/toolbox.ts";
import { TOOLS } from "../../../../src/agents/builtin/tools/all.ts";
import { startShell } from "../../../../src/platform/process.ts";
import { project } from "../../../support/fixtures.ts";

/** A folder, and a way to call tools in it as a model does. Every call is allowed. */
export function workbench(files = {}, { tools = TOOLS, lessons = undefined } = {}) {
  const repo = project(files, { git: false });
  const spillDir = join(repo.base, "spill");
  const requests = [];
  const gate = {
    onlyReads: () => false,
    async authorize(request) {
      requests.push(request);
      return { allowed: true, startShell: async (...args) => startShell(...args) };
    },
  };
  const toolbox = new Toolbox(tools, gate, { cwd: repo.dir, env: repo.env, spillDir, lessons });
  const call = async (name, input, signal = new AbortController().signal) => {
    const [{ output, failed = false, diff }] = await toolbox.run(
      [{ id: "1", name, input: JSON.stringify(input) }],
      signal,
      () => {},
    );
    return { output, failed, diff };
  };
  return { repo, call, toolbox, requests, spillDir };
}

export function savedPath(output) {
  return /saved in (.+)\]/.exec(output)[1];
}
