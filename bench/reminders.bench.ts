// Whether the lesson about an error is at hand when that error comes back, in a store of 1,000. The errors are real: each
// command below is run, with a name of its own, in two wordings. Most lessons are about the same error with another name.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../src/platform/paths.ts";
import { workspaceOf } from "../src/platform/workspace.ts";
import { episode, ran } from "../test/learning/episodes.ts";
import { Project } from "../test/support/project.ts";
import { seeded } from "../test/support/random.ts";
import { asBuilt } from "./as-built.ts";
import { percentile, target } from "./figures.ts";

const { RunLearner, LessonStore, reminderFor, recall } = await asBuilt(
  "reminders",
  ...["run-learner.ts", "reminders.ts", "recall.ts"].map((file) => `learning/${file}`),
  "memory/lesson-store.ts",
);

const STORE = 1000;
const NAMES_EACH = 30;

/** A command that fails, and another that meets the same error. NAME is what is missing or wrong. */
const FAILURES = [
  ["NAME --check", "sh -c 'echo starting; NAME build src'"],
  ["python3 -c 'import NAME'", "echo 'import os, NAME' > job.py; python3 job.py"],
  [`node -e 'require("NAME")'`, `echo 'require("NAME")' > job.js; node job.js 2>&1 | tail -30`],
  ["make NAME", "make -s -C . NAME"],
  ["git switch NAME", "git status -s >/dev/null && git switch --quiet NAME"],
  ["gcc main.c -lNAME", "gcc -O2 -o app main.c -lm -lNAME"],
  ["echo '#include <NAME.h>' | gcc -xc -", "echo '#include <NAME.h>' > job.c; gcc -c job.c"],
  ["cat conf/NAME.ini", `python3 -c 'open("conf/NAME.ini")'`],
  [
    `python3 -c 'import os; os.environ["NAME"]'`,
    `echo 'import os; print(os.environ["NAME"])' > job.py; python3 job.py`,
  ],
  ["ls --NAME", "ls -l --NAME src"],
  ["npm run NAME", "npm run-script NAME -- --fast"],
  ["tar xf NAME.tar", "tar -tvf ./NAME.tar"],
];

export default async function () {
  console.log(
    "A scripted reflector writes each lesson, and gives only a cure, with no word of the command or its error.\n" +
      "The rest of the store is the model-written lessons of the search benchmark, and numbered copies of them.",
  );
  const repo = new Project({ "main.c": "int main(void) { return 0; }\n", Makefile: "all:\n", "package.json": "{}" });
  const workspace = workspaceOf(repo.dir, repo.env);
  const store = new LessonStore(workspace, console.warn);
  let cure;
  const reply = () => JSON.stringify({ operations: [{ op: "add", text: cure, category: "ERROR_RECOVERY" }] });
  const reflector = { timeoutMs: 60_000, ask: async () => ({ kind: "reply", text: reply() }) };
  const learner = new RunLearner(workspace, reflector, { say() {}, warn: console.warn });
  const run = (command) => {
    const env = { ...repo.env, PATH: `${repo.bin}:/usr/bin:/bin`, npm_config_update_notifier: "false" };
    const { stdout, status } = spawnSync("bash", ["-c", `exec 2>&1; ${command}`], { cwd: repo.dir, env });
    return ran(command, String(stdout), status !== 0);
  };
  try {
    const random = seeded(1);
    const syllable = () => "bdgklmnprstvz"[Math.floor(random() * 13)] + "aiou"[Math.floor(random() * 4)];
    const cases = FAILURES.flatMap((commands) =>
      Array.from({ length: NAMES_EACH }, () => {
        const name = Array.from({ length: 4 }, syllable).join("");
        return commands.map((command) => command.replaceAll("NAME", name));
      }),
    );
    const firsts = [];
    for (const [n, [command]] of cases.entries()) {
      cure = `Use profile P${n} here.`;
      firsts.push(run(command));
      await learner.learn(episode({ trace: firsts[n] }), new AbortController().signal);
    }
    await store.addImported(others(STORE - cases.length));

    const { ids, text } = await recall(store, "Please carry on with the work.");
    const times = [];
    const share = (traceOf) =>
      cases.filter((commands, n) => {
        const [trace, start] = [traceOf(commands, n), performance.now()];
        const reminder = reminderFor(store, trace, new Set(ids));
        times.push(performance.now() - start);
        const found = (text + reminder).includes(`P${n} here`);
        if (!found) console.log(`       missed: ${trace[0].command}`);
        return found;
      }).length;
    const found = {
      "the same command": share((_, n) => firsts[n]),
      "another command": share(([, other]) => run(other)),
    };
    for (const [how, n] of Object.entries(found))
      target(`the error comes back from ${how}`, `${n} of ${cases.length}`, "95%", n >= 0.95 * cases.length);
    console.log(`       among ${store.list().length} lessons, in ${percentile(times, 0.95).toFixed(1)} ms at p95`);
  } finally {
    for (const part of [learner, store]) part.close();
    repo.remove();
  }
}

function others(length) {
  const rows = ["search-queries.txt", "search-queries-held-out.txt"].flatMap((file) =>
    readFileSync(join(packageFile("test", "fixtures"), file), "utf8").split("\n"),
  );
  const texts = rows.map((row) => row.split(/ ?<= /)[0]).filter((text) => text && !text.startsWith("#"));
  const source = { kind: "import", file: "bench" };
  return Array.from({ length }, (_, n) => ({
    text: `${texts[n % texts.length]} (${n})`,
    category: "STRATEGY",
    source,
  }));
}
