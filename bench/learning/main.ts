// `npm run bench:learning [-- --model provider/model]`: a dozen tasks that share a hidden trap, one try each, with
// learning on and then off. docs/real-model.md has the method. It reports the outcome and has no target.
import { parseArgs } from "node:util";
import { startLocalModel } from "./local-model.ts";
import { TASKS, trappedProject } from "./tasks.ts";

const { values } = parseArgs({ options: { model: { type: "string" }, verbose: { type: "boolean" } } });

/** Of your environment, Pawl gets the keys and the base URL alone. */
function yourModel(model) {
  const passed = Object.entries(process.env).filter(([name]) =>
    /_API_KEY$|_BASE_URL$|^PAWL_CONTEXT_WINDOW$/.test(name),
  );
  return { model, env: Object.fromEntries(passed), replies: 20, stop() {} };
}

async function arm(label, flags, { model, env, replies }) {
  const { repo, check } = trappedProject(replies);
  const outcomes = { solved: 0, trapped: 0, other: 0 };
  console.log(`\n## ${label}`);
  try {
    for (const { prompt, until } of TASKS) {
      const gates = ["--check", check, "--until", until, "--max-iterations", "1"];
      const args = ["loop", "run", prompt, "--agent", `pawl:${model}`, ...gates, ...flags, "--json"];
      const { code, stdout, stderr } = await repo.pawl(args, { env });
      if (values.verbose || code !== 0) console.error(stderr);
      if (code !== 0) throw new Error(`The loop on ${prompt} could not go on.`);
      const [{ status, reason, lessons, withheld }] = await repo.json(["loop", "journal", prompt]);
      const outcome = JSON.parse(stdout).stop === "done" ? "solved" : status === "discarded" ? "trapped" : "other";
      outcomes[outcome]++;
      const recalled = `lessons: ${lessons.length} given, ${withheld.length} withheld`;
      console.log(`${prompt.padEnd(10)} ${outcome.padEnd(8)} ${recalled}  ${status}: ${reason}`);
    }
    for (const { text, state } of await repo.json(["memory", "list"])) console.log(`lesson (${state}): ${text}`);
    return outcomes;
  } finally {
    repo.remove();
  }
}

const served = values.model ? yourModel(values.model) : await startLocalModel();
try {
  const on = await arm("learning on", ["--learn-model", served.model], served);
  const off = await arm("learning off", ["--no-learn"], served);
  console.log(`\n${served.model}, ${TASKS.length} tasks`);
  console.table({ "learning on": on, "learning off": off });
} finally {
  await served.stop();
}
