// `npm run bench:learning -- --model provider/model`, or `--relay FOLDER`: tasks in third-party repositories, one
// iteration each, with learning on and off. docs/real-model.md has the method. It reports the outcome and has no target.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { readTranscript } from "../../src/agents/transcript.ts";
import { thirdPartyProject } from "../../test/support/third-party.ts";
import { startRelay } from "./relay.ts";
import { REPOSITORIES } from "./tasks.ts";

const { values } = parseArgs({
  options: { model: { type: "string" }, relay: { type: "string" }, verbose: { type: "boolean" } },
});
if (!values.model === !values.relay) throw new Error("Give either --model provider/model or --relay FOLDER.");

const MODEL = values.model ?? "openai-compatible/relay";
const ARMS = { on: ["--learn-model", MODEL], off: ["--no-learn"] };
const CLOSING = "Add tests as the project does, and run its test suite before you finish.";

/** Of your environment, Pawl gets the keys and the base URL alone. */
function yourModel() {
  const passed = Object.entries(process.env).filter(([name]) =>
    /_API_KEY$|_BASE_URL$|^PAWL_CONTEXT_WINDOW$/.test(name),
  );
  return { env: Object.fromEntries(passed), reflectionTokens: () => Number.NaN, close() {} };
}

async function relayedModel(label) {
  const relay = await startRelay(({ tools }) =>
    resolve(values.relay, `${label}-${tools.length ? "agent" : "reflector"}`),
  );
  const env = { PAWL_PROVIDER: "openai-compatible", PAWL_BASE_URL: `${relay.url}/v1`, PAWL_CONTEXT_WINDOW: "200000" };
  return { ...relay, env };
}

/** The checks lie in the one part of Pawl's home that measured code sees, and the agent's sandbox hides all of it. */
function setUp(name, { prepare, check, tasks }) {
  const repo = thirdPartyProject(name);
  const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
  repo.env.PATH = [repo.bin, dirname(python), "/usr/bin", "/bin"].join(":");
  prepare?.(repo);
  const checks = join(repo.env.PAWL_HOME, "experiments");
  mkdirSync(checks, { recursive: true });
  writeFileSync(join(checks, "suite.sh"), check);
  for (const [task, { text, accept }] of Object.entries(tasks)) {
    writeFileSync(join(checks, `${task}.sh`), accept);
    writeFileSync(join(repo.base, `${task}.md`), `${text} ${CLOSING}\n`);
  }
  writeFileSync(join(repo.env.PAWL_HOME, "config.json"), JSON.stringify({ modelTimeout: "1h" }));
  return { repo, checks };
}

function countsOf(repo, task) {
  const files = readdirSync(repo.env.PAWL_HOME, { recursive: true });
  const transcript = files.find((file) => new RegExp(`/${task}[^/]*/transcripts/0*1\\.jsonl$`).test(file));
  const events = readTranscript(join(repo.env.PAWL_HOME, transcript));
  const ofType = (wanted) => events.filter(({ type }) => type === wanted);
  return {
    toolCalls: ofType("tool-call").length,
    failedCalls: ofType("tool-result").filter(({ failed }) => failed).length,
    agentTokens: ofType("usage").reduce((sum, { inputTokens, outputTokens }) => sum + inputTokens + outputTokens, 0),
  };
}

/** Each task starts from the same commit, so only lessons pass from one to the next. */
async function runArm(name, arm) {
  const { repo, checks } = setUp(name, REPOSITORIES[name]);
  const rows = [];
  try {
    for (const [position, task] of Object.keys(REPOSITORIES[name].tasks).entries()) {
      const model = values.relay ? await relayedModel(`${name}-${arm}-${position + 1}`) : yourModel();
      const prompt = join(repo.base, `${task}.md`);
      const gates = ["--check", `sh ${checks}/suite.sh`, "--until", `sh ${checks}/${task}.sh`, "--max-iterations", "1"];
      const args = ["loop", "run", prompt, "--agent", `pawl:${MODEL}`, ...gates, ...ARMS[arm], "--json"];
      const { code, stdout, stderr } = await repo.pawl(args, { env: model.env });
      await model.close();
      if (values.verbose || code !== 0) console.error(stderr);
      if (code !== 0) throw new Error(`The loop on ${task} in ${name} could not go on.`);
      const [{ lessons, withheld }] = await repo.json(["loop", "journal", prompt]);
      const solved = Number(JSON.parse(stdout).stop === "done");
      const figures = { solved, ...countsOf(repo, task), reflectionTokens: model.reflectionTokens() };
      rows.push({ name, arm, position, figures });
      console.log(
        `${name}, ${task}, learning ${arm}:`,
        JSON.stringify({ ...figures, lessons: lessons.length, withheld: withheld.length }),
      );
    }
    for (const { text, state } of await repo.json(["memory", "list"]))
      console.log(`${name} lesson (${state}): ${text}`);
    return rows;
  } finally {
    repo.remove();
  }
}

function sums(rows) {
  const sum = (key) => rows.reduce((total, { figures }) => total + figures[key], 0);
  return { tasks: rows.length, ...Object.fromEntries(Object.keys(rows[0].figures).map((key) => [key, sum(key)])) };
}

const arms = Object.keys(REPOSITORIES).flatMap((name) => Object.keys(ARMS).map((arm) => runArm(name, arm)));
const rows = (await Promise.all(arms)).flat();
const table = {};
for (const arm of Object.keys(ARMS)) {
  const own = rows.filter((row) => row.arm === arm);
  table[`learning ${arm}`] = sums(own);
  table[`learning ${arm}, after each repository's first task`] = sums(own.filter(({ position }) => position > 0));
}
console.table(table);
