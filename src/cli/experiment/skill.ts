export const SKILL_NAME = "pawl-experiment-plan";

export const SKILL = `---
name: ${SKILL_NAME}
description: Set up a Pawl experiment from a one-sentence goal, by writing the experiment doc and its metric scripts. Use when the user wants to create an experiment, or to have a number (speed, size, memory, accuracy, coverage) improved by an unattended loop.
---

# Plan a Pawl experiment

Pawl lets an agent try one change after another for hours, and keeps a change only if it measures a gain. The
result is as good as the metric: the loop will find any cheap way to move the number. Your job is the doc and the
metrics. Do not start optimizing, and do not start the run unless asked.

## 1. Choose the number and its guards

Read the project first: how it is built and tested, and what benchmarks it has. Ask the user only if the goal
could mean two different numbers. Then choose:

- **One target**, \`maximize\` or \`minimize\`, as close as you can get to what the user cares about. Prefer an exact
  count (bytes, queries, allocations) to a timing when it answers the same question: it is judged in one run.
- **Guards**. Ask what the laziest way to improve the target is (delete tests, skip work, cache the benchmark's
  input, return a constant) and close each way. Nearly every experiment needs \`tests\`, and a reviewer looks for what
  tests cannot see. Add \`same_output\`, a \`stable\` metric or a \`protect\` glob where they fit.
- **A holdout** (\`holdout: true\`) on other inputs, if the target can be overfitted. The agent never sees its scores.

## 2. Write each metric

- Exit 0 and print the bare number as the last line of stdout: \`371.2\`, not \`371 ms\`. A line
  \`METRIC <name>=<number>\` works too. Send all else to stderr. On any fault, exit non-zero; never print 0.
- Derive all randomness from the environment variable \`PAWL_SEED\`, an integer, and generate the inputs from it.
  Pawl gives both sides of a comparison the same fresh seed. A fixed seed makes a noisy metric look exact and
  rewards changes that are merely lucky on it.
- Check the output that you time, so that a fast wrong answer fails.
- For a timing: warm up, time only the work, and make it last from 0.2 to a few seconds. Do not take the best of
  many runs or round the score: Pawl repeats the metric in alternating pairs and handles the noise.
- It runs at the root of a clean checkout in another folder. Use relative paths, no network, no state from an
  earlier run, and only committed files, apart from what \`copy\`, \`link\`, \`setup\` and \`build\` provide.
- If it spends money, also print \`METRIC cost_usd=<number>\`.

## 3. Write the doc

Run \`pawl experiment init <short-name>\`, which writes a starter into the project's experiment folder, and edit it:

\`\`\`markdown
---
agent: claude-code
metric:
  - name: parse_ms
    script: node bench/parse.mjs # any shell command
    direction: minimize
    min_gain: 3%
tests: npm test
protect: ["bench/**"]
---
# Make the parser faster

Large inputs spend most of their time in src/tokenize.js. Keep the public API and add no dependency.
\`\`\`

| Key | Use it for |
|---|---|
| \`min_gain\` (metric) | The smallest gain worth a commit. Far below the noise, measuring gets slow. Omit if unsure |
| \`delta\` (metric) | How much worse it may get, or how far a stable metric may move |
| \`noise\` (metric) | One run's standard deviation, only to skip calibrating a metric that takes minutes |
| \`timeout\` (metric) | A run longer than the default \`10m\` |
| \`tests\` | The test command. Every test that passes must go on passing, and the tests are protected |
| \`same_output\` | Commands whose exit code and stdout must not change |
| \`checks\` | The project's linters, formatters and type checkers. One that passes now must go on passing |
| \`review\` | The agent that looks for shortcuts before a change is kept, or \`false\`. Default: one of the run's |
| \`protect\` | Benchmarks, their data, and all that a metric script imports. Globs start at the root |
| \`edit\` | The only paths that may change. Needed when a command names the file to improve (\`python train.py\`) |
| \`copy\`, \`link\` | Ignored files to copy (default: \`node_modules\`, \`.env\`); large data to share by symlink, read-only. \`link_writable\` lets writes through |
| \`setup\`, \`build\` | Install once per checkout (a Python virtualenv must be made here); build once per commit, untimed |

The doc, the \`metric:*\` npm scripts and the files that a metric's command names are always protected. Folders
that it names, and files that those files import, are not: list them.

The body is all that the working agent knows of the goal. Say what to improve, where to look, what has been tried
and what must not change. Leave out how to commit, measure or report: Pawl adds that.

## 4. Prove it

1. Run each metric five times with different seeds (\`PAWL_SEED=1 …\`). If the target spreads by more than about 5%,
   lengthen the work or remove the source of the noise.
2. Break the code on purpose, see a guard fail, and undo it.
3. Commit the metric scripts, or ask the user to: Pawl measures commits only. Commit none of their other work.
4. Run \`pawl experiment validate <doc>\`. Fix every error, and read its list of what is protected.

Then tell the user the current scores, their spread, what the guards do not cover, and the command:
\`pawl experiment run <doc>\`.
`;
