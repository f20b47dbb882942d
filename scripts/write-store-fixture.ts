// write-store-fixture.ts NAME: has the built Pawl fill a store, and saves it for test/platform/stores.test.ts.
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../src/platform/paths.ts";
import { startModelServer } from "../test/support/model-server.ts";
import { Project } from "../test/support/project.ts";
import { inTurn, runArgs, scoredFiles } from "../test/support/scored.ts";
import { viewsOf } from "../test/support/stored.ts";

const target = packageFile("test", "fixtures", "stores", process.argv[2]);
mkdirSync(target);

const repo = new Project({ ...scoredFiles(), "prompt.md": "Write the notes.\n", "tablegen.sh": "true\n" });
const calls = ["tablegen", "sh tablegen.sh"].map((command) => ({ calls: [{ name: "bash", input: { command } }] }));
const server = await startModelServer(({ tools, results }) =>
  tools.length > 0
    ? (calls[results.length] ?? "The table is made.")
    : JSON.stringify({ operations: [{ op: "add", text: "The score is the number in score.txt." }] }),
);
const env = { PAWL_BASE_URL: server.url, ANTHROPIC_API_KEY: "dummy" };
const pawl = (...args) => repo.json(args, { env });

await pawl("memory", "add", "Write “naïve” with its accent.", "--category", "preference");
await pawl("memory", "add", "Prefer small commits.", "--global");
await repo.pawl(["memory", "forget", (await pawl("memory", "add", "Use tabs.")).id]);
const attempts = [
  "echo 2 > score.txt",
  "echo 1 > score.txt",
  "echo 'echo 9' > metric.sh",
  "true",
  "echo 3 > score.txt",
];
await pawl(...runArgs(inTurn(...attempts), attempts.length));
await pawl("loop", "run", "--agent-command", "echo Notes > notes.txt", "--until", "test -f notes.txt");
await pawl("ask", "Make a table with tablegen", "--permission-mode", "auto-accept", "--no-sandbox");
await pawl("gc");

writeFileSync(join(target, "views.json"), `${JSON.stringify(await viewsOf(repo), null, 2)}\n`);
repo.git("bundle", "create", "--quiet", join(target, "repository.bundle"), "--all");
const home = repo.env.PAWL_HOME;
cpSync(join(home, "global"), join(target, "global"), { recursive: true });
cpSync(join(home, "workspaces", readdirSync(join(home, "workspaces"))[0]), join(target, "workspace"), {
  recursive: true,
});
// It names this repository's path, and the test opens the store from another.
rmSync(join(target, "workspace", "repository"));
await server.close();
repo.remove();
