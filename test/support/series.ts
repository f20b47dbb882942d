import { project } from "./fixtures.ts";

/** The score is the sum of the first lines of a, b and c, to be lowered. The test fails while `broken` exists. */
export function summed(keys = "", files = {}) {
  return project({
    a: "400\n",
    b: "300\n",
    c: "300\n",
    "score.sh": "head -qn1 a b c | awk '{ sum += $1 } END { print sum }'\n",
    "check.sh":
      "echo 1..1; if [ -e broken ] || ! grep -q '^[0-9]' a; then echo 'not ok 1 - whole'; echo '# it is broken'; else echo 'ok 1 - whole'; fi\n",
    ".pawl/experiments/down.md": `---\nmetric: { name: score, script: sh score.sh, direction: minimize, noise: 0 }\ntests: sh check.sh\n${keys}\n---\nLower it.\n`,
    ...files,
  });
}

export const commit = (subject, edit) => `${edit}; git add -A; git commit -qm '${subject}'`;

export const series = (...commits) => commits.join("\n");
