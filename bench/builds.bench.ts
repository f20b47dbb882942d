// How often `pawl optimize` builds marked for three commits, and what the start and a useless attempt take beside
// release 0.2.0. The agent is a script: its first attempt adds a comment, and its second takes out a planted slowdown.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../src/platform/paths.ts";
import { CACHE } from "../test/real/programs.js";
import { PAWL } from "../test/support/project.ts";
import { thirdPartyProject } from "../test/support/third-party.ts";
import { target } from "./figures.ts";

const RELEASE = "6cd9096";
const BENCHMARK = `import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { marked } from "../lib/marked.esm.js";

const text = readFileSync("docs/USING_PRO.md", "utf8");
const digest = createHash("sha256");
for (let i = 0; i < 40; i++) digest.update(marked.parse(text));
console.log(digest.digest("hex"));
`;
const SLOWDOWN = "for (let i = 0; i < 5e8; i++) globalThis.planted = i;";
const AGENT = `case $PAWL_ATTEMPT in
  1) cp "$HOME/builds" "$HOME/first-builds"; echo '// A comment.' >> src/Lexer.js;;
  2) sed -i '/planted/d' src/marked.js;;
esac`;

/** `PAWL_RELEASE` names the `dist/pawl.js` of one that is built already. */
function release() {
  const dir = join(CACHE, `release-${RELEASE}`);
  const program = process.env.PAWL_RELEASE ?? join(dir, "dist", "pawl.js");
  if (existsSync(program)) return program;
  mkdirSync(dir, { recursive: true });
  const script = `git archive ${RELEASE} | tar -x -C "$1" && cd "$1" && npm ci --no-audit --no-fund && npm run build`;
  execFileSync("sh", ["-c", script, "sh", dir], { cwd: packageFile(), stdio: "ignore" });
  return program;
}

function optimize(program) {
  const repo = thirdPartyProject("marked", { "bench/render.js": BENCHMARK });
  try {
    repo.allow("bwrap");
    const manifest = JSON.parse(repo.read("package.json"));
    manifest.scripts.prebuild = 'echo >> "$HOME/builds"';
    const source = `${repo.read("src/marked.js")}${SLOWDOWN}\n`;
    repo.commit({ "package.json": JSON.stringify(manifest, null, 2), "src/marked.js": source });
    const pawl = (...args) =>
      execFileSync(process.execPath, [program, ...args], { cwd: repo.dir, env: repo.env, stdio: "pipe" });
    const started = Date.now();
    const flags = ["--yes", "--no-learn", "--max-experiments", "2", "--agent-command", AGENT];
    pawl("optimize", "node bench/render.js", ...flags);
    const rows = JSON.parse(pawl("experiment", "journal", "optimize", "--json"));
    const statuses = rows.map(({ status }) => status).join();
    if (statuses !== "discarded,kept") throw new Error(`${program} gave the verdicts ${statuses}.`);
    const [builds, firstBuilds] = ["builds", "first-builds"].map((name) => readFileSync(join(repo.home, name)).length);
    return { builds, firstBuilds, start: (Date.parse(rows[0].startedAt) - started) / 1000, useless: rows[0].seconds };
  } finally {
    repo.remove();
  }
}

export default async function () {
  execFileSync(process.execPath, ["scripts/install-projects.js", "marked"], { cwd: packageFile(), stdio: "inherit" });
  const now = optimize(PAWL);
  console.log(
    `${now.builds} builds, ${now.firstBuilds} of them before the first attempt. Now the release, which takes longer.`,
  );
  const before = optimize(release());
  const counts = (name) => `${now[name]}, against ${before[name]} in release 0.2.0`;
  const times = (name) =>
    `${now[name].toFixed(0)} s, ${(now[name] / before[name]).toFixed(2)}× the release's ${before[name].toFixed(0)} s`;
  target("builds for three commits", counts("builds"), "4", now.builds <= 4);
  target("builds before the first attempt", counts("firstBuilds"), "2", now.firstBuilds <= 2);
  console.log(`       time to the first attempt: ${times("start")}`);
  target("a useless attempt", times("useless"), "a third", now.useless <= before.useless / 3);
}
