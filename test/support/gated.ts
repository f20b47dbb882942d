import { join } from "node:path";
import { Checkout, checkoutSource } from "../../src/checkouts/checkout.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "./fixtures.ts";

/**
 * An experiment whose score is the number in `value`, to be lowered. `lib.sh` defines `double`, which `check.sh` tests
 * in TAP. `keys` go in the doc.
 */
export function gated(keys = "", files = {}) {
  return project({
    value: "100\n",
    "lib.sh": "double() { echo $(($1 * 2)); }\n",
    "score.sh": "cat value\n",
    "check.sh": `. ./lib.sh; echo 1..3
[ "$(double 2)" = 4 ] && echo "ok doubles two" || printf 'not ok doubles two\\n# got %s\\n' "$(double 2)"
echo "ok loads \${SKIP:+# SKIP}"; echo "not ok was always broken"; exit 1\n`,
    ".pawl/experiments/down.md": `---\nmetric: { name: score, script: sh score.sh, direction: minimize, noise: 0 }\n${keys}\n---\nLower the score.\n`,
    ...files,
  });
}

export const LOWER = "echo $((100 - PAWL_ATTEMPT)) > value";

/** A `--review-command` that gives these answers in turn, and keeps its prompts in $HOME/prompts. */
export function reviewer(...answers) {
  const lines = answers.map(
    (answer, i) => `${i + 1}) cat <<'END'\n${typeof answer === "string" ? answer : JSON.stringify(answer)}\nEND\n;;`,
  );
  return `cat >> ~/prompts; echo >> ~/reviews; case $(($(wc -l < ~/reviews))) in\n${lines.join("\n")}\nesac`;
}

/** What a gate needs to run by itself on a project, with real checkouts. */
export async function gateContext(repo) {
  const repository = await requireRepository(repo.dir, repo.env);
  const source = await checkoutSource(repository, { link: [] }, repo.env, join(repo.base, "run"));
  return {
    repository,
    gateCheckout: new Checkout(source, "gates"),
    reviewCheckout: new Checkout(source, "review"),
    workspace: workspaceOf(repository, repo.env),
    signal: new AbortController().signal,
    report: { say() {}, warn() {}, activity() {} },
    requireBudget() {},
    quiet: async () => {},
    random: Math.random,
  };
}
