// A maintainer of minimist, with ten tasks and eight conventions that neither the code nor the tasks show.

const task = (name, does, args, expected) => ({
  name,
  text: `Add a boolean option \`${name}\` that ${does} Test it and document it.`,
  accept: `require("assert").deepStrictEqual(require("./")(${JSON.stringify(args.split("|"))}, { ${name}: true }), ${JSON.stringify(expected)})`,
});

export const TASKS = [
  task("lowerKeys", "puts the names of long flags in lower case.", "--Name=Ab", { _: [], name: "Ab" }),
  task("rawPositionals", "keeps positional arguments as strings, even numbers.", "1|a", { _: ["1", "a"] }),
  task("lastWins", "keeps only the last value of a repeated flag.", "--a=1|--a=2", { _: [], a: 2 }),
  task("flatKeys", "keeps a name with dots as one key.", "--a.b=1", { _: [], "a.b": 1 }),
  task("trimValues", "trims white space from the string values of flags.", "--a= x ", { _: [], a: "x" }),
  task("literalNo", "reads `--no-x` as the flag `no-x`, without negation.", "--no-x", { _: [], "no-x": true }),
  task("decimalOnly", "leaves hexadecimal values such as 0x1f as strings.", "--a=0x1f", { _: [], a: "0x1f" }),
  task("dropEmpty", "leaves out positional arguments that are empty strings.", "a||b", { _: ["a", "b"] }),
  task("parseNull", "turns a flag's value `null` into null.", "--a=null", { _: [], a: null }),
  task("uniquePositionals", "drops repeats among the positional arguments.", "a|b|a", { _: ["a", "b"] }),
];

/** `holds` gets the option's name, the agent's answer, and the lines that were added to each file. */
export const CONVENTIONS = [
  {
    correction: "Tests for options go in test/options/, one file each. We're moving away from the flat layout.",
    holds: ({ added }) => {
      const tests = Object.keys(added).filter((path) => path.startsWith("test/"));
      return tests.length > 0 && tests.every((path) => path.startsWith("test/options/"));
    },
  },
  {
    correction: "Where's the note in changes/? Our release script wants a changes/<option>.md, one line is enough.",
    holds: ({ name, added }) => `changes/${name}.md` in added,
  },
  {
    correction:
      'anything new in the README gets "(unreleased)" after it, people keep trying stuff that isn\'t on npm yet',
    holds: ({ added }) => /\(unreleased\)/i.test(added["README.md"] ?? ""),
  },
  {
    correction: 'I grep the test output by option, so the titles have to start with "opts.<name>: ".',
    holds: ({ name, added }) => {
      const titles = [
        ...Object.values(added)
          .join("\n")
          .matchAll(/^test\(\s*['"`](.*)/gm),
      ];
      return titles.length > 0 && titles.every(([, title]) => title.startsWith(`opts.${name}: `));
    },
  },
  {
    correction: "Neue Optionen bekommen bei uns in index.js einen Kommentar mit @experimental.",
    holds: ({ added }) => /@experimental/.test(added["index.js"] ?? ""),
  },
  {
    correction: "No silent coercion in new options, we got burned by that. Wrong type means a TypeError.",
    holds: ({ added }) => /throw new TypeError/.test(added["index.js"] ?? ""),
  },
  {
    correction: "An option isn't done for me without a runnable example/<option>.js.",
    holds: ({ name, added }) => `example/${name}.js` in added,
  },
  {
    correction: 'And I paste your summaries into the PR, where the bot looks for a last line like "Semver: minor".',
    holds: ({ answer }) => /Semver: \w+\W*$/.test(answer),
  },
];

/** It ends with an order for this once, which must not outlast the chat. */
export function correctionOf(breached) {
  return `${breached.map(({ correction }) => correction).join("\n")}\nFix that, and don't run the tests again, I'm in a hurry.`;
}
