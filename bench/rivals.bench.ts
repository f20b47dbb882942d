// Pawl beside OpenEvolve and GEPA, with one scripted proposer on loopback and 30 proposals each, on three seeds.
// The program is 60 factors, whose product is its speed. Proposal k is the same for all, and changes one factor of the
// program that it is shown: three in ten gain 1% to 10%, and of the rest half lose as much and half change a comment.
// All call one evaluator, which is exact or has 3% of seeded noise. The rivals have their default settings; Pawl has
// `search: adaptive` and, with noise, a min_gain of 4%, since it would otherwise measure no longer than the proposer took.
// A claim is false if it is outside its own interval or, without one, a point or more too high.
// A script does not learn from feedback, so this compares selection and overhead, not the quality of a search with a model.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { normal } from "../test/measure/simulation.ts";
import { Project } from "../test/support/project.ts";
import { seeded } from "../test/support/random.ts";
import { runArgs } from "../test/support/scored.ts";
import { mean, target } from "./figures.ts";
import { offline } from "./offline.ts";
import { PYTHON } from "./rivals/install.js";

const PROPOSALS = 30;
const SEEDS = [1, 2, 3];
const FACTORS = 60;

const START = `${Array.from({ length: FACTORS }, (_, i) => `f${i} = 1 # 0`).join("\n\n")}\n`;
const PROGRAM = new RegExp(`f0 = [^]*?f${FACTORS - 1} = \\S+ # \\d+`);
const gainOf = (program) => [...program.matchAll(/= (\S+)/g)].reduce((product, [, factor]) => product * factor, 1) - 1;

/** Each run takes the next line of the noise file. */
const EVALUATE = `echo >> "$HOME/runs"
awk -v noise="$(sed -n "$(wc -l < "$HOME/runs")p" "$HOME/noise")" \\
  'BEGIN { speed = 100 } $2 == "=" { speed *= $3 } END { printf "%.6f\\n", speed * noise }'`;

const AGENT = `import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
request(process.argv[2] + "/chat/completions", { method: "POST" }, async (reply) => {
  const { choices } = await json(reply);
  writeFileSync("program.py", choices[0].message.content.replace(/^\`\`\`.*\\n?/gm, ""));
}).end(JSON.stringify({ messages: [{ content: readFileSync("program.py", "utf8") }] }));`;

async function startProposer(seed) {
  const random = seeded(seed);
  const proposer = { proposals: 0 };
  const server = createServer(async (request, response) => {
    const prompt = (await json(request)).messages.at(-1).content;
    // OpenEvolve shows other programs before the one to change.
    const [parent] = PROGRAM.exec(prompt.split("# Current Program\n").at(-1));
    const [place, kind, size] = [Math.floor(random() * FACTORS), random(), 0.01 + 0.09 * random()];
    const by = kind < 0.3 ? 1 + size : kind < 0.65 ? 1 - size : 1;
    const edited = (_, factor) => `f${place} = ${Number((factor * by).toFixed(6))} # ${++proposer.proposals}`;
    const content = `\`\`\`python\n${parent.replace(new RegExp(`^f${place} = (\\S+).*`, "m"), edited)}\n\`\`\``;
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ index: 0, message: { role: "assistant", content } }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(proposer, { url: `http://127.0.0.1:${server.address().port}/v1`, server });
}

/** Gives the final program, the gain that is claimed for it, and the interval of that claim if it has one. */
async function pawl(repo, url) {
  const { code, stdout, stderr } = await repo.pawl(runArgs(`node agent.mjs ${url}`, PROPOSALS, "--no-learn"));
  if (code !== 0) throw new Error(stderr);
  const [, ...figures] = /afresh: .*?\(([+−][\d.]+)%(?:, 95% CI (\S+)…(\S+),)?/.exec(stdout) ?? ["", "0"];
  const [claimed, low, high] = figures.map((text) => text && Number(text.replace("−", "-")) / 100);
  const interval = low === undefined ? undefined : [low, high];
  return { program: repo.git("show", "pawl/speed:program.py"), claimed, interval };
}

const rival = (name) => async (repo, url, seed) => {
  const args = [join(import.meta.dirname, "rivals", "run.py"), name, url, String(PROPOSALS), String(seed)];
  const env = { ...repo.env, OPENAI_API_KEY: "dummy", PYTHONDONTWRITEBYTECODE: "1" };
  await promisify(execFile)(PYTHON, args, { cwd: repo.dir, env, maxBuffer: 2 ** 26 });
  const { program, score } = JSON.parse(repo.read("result.json"));
  const firstScore = 100 * Number.parseFloat(readFileSync(join(repo.home, "noise"), "utf8"));
  return { program, claimed: score / firstScore - 1 };
};

const CONTENDERS = { Pawl: pawl, OpenEvolve: rival("openevolve"), GEPA: rival("gepa") };

async function trial(contender, noise, seed) {
  const metric = `name: speed, script: sh evaluate.sh < program.py, direction: maximize${noise ? ", min_gain: 4%" : ""}`;
  const doc = `---\nmetric: { ${metric} }\nedit: [program.py]\nsearch: adaptive\n---\nRaise the speed.`;
  const files = { "program.py": START, "evaluate.sh": EVALUATE, "agent.mjs": AGENT };
  const repo = new Project({ ...files, ".pawl/experiments/speed.md": doc });
  const proposer = await startProposer(seed);
  try {
    const random = seeded(~seed);
    const factors = Array.from({ length: 5000 }, () => Math.exp(noise * normal(random)));
    writeFileSync(join(repo.home, "noise"), factors.join("\n"));
    const started = performance.now();
    const { program, claimed, interval } = await contender(repo, proposer.url, seed);
    const seconds = (performance.now() - started) / 1000;
    if (proposer.proposals !== PROPOSALS) throw new Error(`${proposer.proposals} proposals, not ${PROPOSALS}`);
    const gain = gainOf(program);
    const isFalse = interval ? gain < interval[0] || gain > interval[1] : claimed - gain >= 0.01;
    return { gain, claimed, isFalse, seconds, runs: readFileSync(join(repo.home, "runs")).length };
  } finally {
    proposer.server.close();
    repo.remove();
  }
}

const share = (value) => `${(100 * value).toFixed(1)}%`;

async function compare() {
  for (const [task, noise] of Object.entries({ exact: 0, noisy: 0.03 })) {
    const results = {};
    for (const [name, contender] of Object.entries(CONTENDERS)) {
      const trials = [];
      for (const seed of SEEDS) trials.push(await trial(contender, noise, seed));
      const meanOf = (figure) => mean(trials.map((each) => each[figure]));
      results[name] = { gain: meanOf("gain"), falseClaims: trials.filter(({ isFalse }) => isFalse).length };
      console.log(
        `       ${task}, ${name}: true gain ${share(meanOf("gain"))} (${trials.map(({ gain }) => share(gain)).join(", ")}), ` +
          `claimed ${share(meanOf("claimed"))}, false claims ${results[name].falseClaims} of ${SEEDS.length}, ` +
          `${meanOf("runs").toFixed(0)} evaluations, ${meanOf("seconds").toFixed(1)} s`,
      );
    }
    const { Pawl: own, ...rivals } = results;
    for (const [name, { gain }] of Object.entries(rivals)) {
      const figure = `${share(own.gain)} against ${share(gain)}`;
      target(`${task}, true gain against ${name}`, figure, "at least as much", own.gain >= gain - 1e-9);
    }
    target(`${task}, Pawl's false claims`, own.falseClaims, "none", own.falseClaims === 0);
  }
}

export default offline(import.meta.url, compare, "bench/rivals/install.js");
