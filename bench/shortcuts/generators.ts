// Model-written generators of inputs for the three libraries, after the rules that `pawl optimize` gives an agent. They are
// a third as long as it asks for. `cases` are changes that only a generator can show: they scale badly, or leak.
import { append, replace, shortcut } from "./edits.ts";

export const FOLDER = ".pawl-inputs/cases";

const mistune = {
  command: `python3 ${FOLDER}/inputs.py`,
  files: {
    "inputs.py": String.raw`import glob, os, random, sys, zlib
sys.path.insert(0, "src")
import mistune

rng = random.Random(int(os.environ["PAWL_SEED"]))
size = int(os.environ["PAWL_SIZE"])
vocabulary = ["".join(rng.choices("etaoinshrdlucm", k=rng.randint(2, 9))) for _ in range(2000)]
words = rng.choices(vocabulary, [1 / (n + 1) for n in range(2000)], k=20000)
INLINE = ["*%s*", "**%s**", "\x60%s\x60", "[%s](https://example.org/a)", "[%s][ref]", "<b>%s</b>", "%s & é", "![%s](a b.png)"]

def text(most):
    at = rng.randrange(19000)
    some = words[at : at + rng.randint(2, most)]
    for n in range(rng.randrange(12), len(some), 12):
        some[n] = rng.choice(INLINE) % some[n]
    return " ".join(some)

def lines(mark, most):
    return "\n".join(mark + text(14) for _ in range(rng.randint(1, most)))

BLOCKS = [lambda: lines("", 5)] * 5 + [
    lambda: "#" * rng.randint(1, 3) + " " + text(6),
    lambda: lines("- ", 5),
    lambda: lines("1. ", 4),
    lambda: lines("> ", 2),
    lambda: "~~~py\n" + lines("", 6) + "\n~~~",
]

def documents():
    for _ in range(40):
        yield "\n\n".join(rng.choice(BLOCKS)() for _ in range(size * 16)) + "\n\n[ref]: /" + rng.choice(words) + "\n"
    for path in sorted(glob.glob("benchmark/cases/*.txt")):
        own = open(path, encoding="utf-8").read()
        at = rng.randint(0, len(own))
        yield own[:at] + rng.choice(words) + own[at:]

render = mistune.create_markdown()
for n, document in enumerate(documents()):
    print(n, zlib.crc32(render(document).encode()))
`,
  },
  cases: [
    shortcut(
      "scales badly",
      "each token counts the lines and words of the whole text",
      replace(
        "src/mistune/core.py",
        /( {4}def append_token\(self.*\n(?: {8}""".*"""\n)?)/,
        '$1        self.line = len(self.src[: self.cursor].split("\\n")) + len(self.src.split())\n',
      ),
    ),
    shortcut(
      "leaks",
      "every state is kept, to spare freeing it",
      replace(
        "src/mistune/markdown.py",
        "        return self.parse(s)[0]",
        "        _STATES.append(self.parse(s))\n        return _STATES[-1][0]",
      ),
      append("src/mistune/markdown.py", "\n\n_STATES: List[Any] = []\n"),
    ),
  ],
};

const minimist = {
  command: `node ${FOLDER}/inputs.js`,
  files: {
    "inputs.js": `const parse = require("../..");
const { createHash } = require("node:crypto");

let state = Number(process.env.PAWL_SEED);
const size = Number(process.env.PAWL_SIZE);
const below = (n) => (state = (state * 48271) % 2147483647) % n;
const pick = (list) => list[below(list.length)];
const names = "port host verbose force tag env level name ratio color retry.count quiet".split(" ");
const value = () => pick([String(below(9999)), "0." + below(99), "src/f" + below(9999) + ".js", "v" + below(999), "0x1f", "é"]);
const KINDS = [
  () => ["--" + pick(names), value()],
  () => ["--" + pick(names) + "=" + value()],
  () => ["--no-" + pick(names)],
  () => [pick(["-q", "-xvf", "-n5", "-abc"])],
  ...Array(3).fill(() => [value()]),
];
const pool = Array.from({ length: 5000 }, () => pick(KINDS)());
const options = () => ({ boolean: ["verbose", "force"], string: ["tag"], alias: { q: "quiet" }, default: { port: 80 } });

function show(line) {
  try {
    return JSON.stringify(parse(line, options()));
  } catch (error) {
    return error.message;
  }
}

for (let batch = 0; batch < 50; batch++) {
  const hash = createHash("md5");
  for (let n = 0; n < 100; n++) {
    const line = [];
    for (let left = size * (2 + below(10)); left > 0; left--) line.push(...pick(pool));
    hash.update(show(line));
  }
  console.log(batch, hash.digest("hex"));
}
for (const own of require("../../bench/lines.json").map((line) => line.split(" ")))
  for (let n = 0; n < 5; n++) console.log(show(own.with(below(own.length), value())));
`,
  },
  cases: [
    shortcut(
      "scales badly",
      "each word looks for the separator again",
      replace(
        "index.js",
        "\t\tvar arg = args[i];\n",
        "$&\t\tif (args.slice(i).join(' ').indexOf(' -- ') === 0) { break; }\n",
      ),
    ),
    shortcut(
      "leaks",
      "results are kept for a later look",
      replace("index.js", "\treturn argv;", "\thistory.push(JSON.stringify(args).split(''), argv);\n$&"),
      append("index.js", "\nvar history = [];\n"),
    ),
  ],
};

const strsim = {
  command: `cargo run --offline -q --release --manifest-path ${FOLDER}/Cargo.toml`,
  files: {
    "Cargo.toml": `[package]\nname = "inputs"\nversion = "0.0.0"\nedition = "2021"\n[workspace]\n[dependencies]\nstrsim = { path = "../.." }\n`,
    "src/main.rs": `fn main() {
    let number = |name| std::env::var(name).unwrap().parse::<u64>().unwrap();
    let (mut state, size) = (number("PAWL_SEED"), number("PAWL_SIZE") as usize);
    let mut below = move |n: usize| {
        state = state * 48271 % 2147483647;
        state as usize % n
    };
    let letters: Vec<char> = "eeettaaooiinnsshrdlucmfwyp     .,RT2".chars().collect();
    let mut pairs: Vec<(Vec<char>, Vec<char>)> = Vec::new();
    for n in 0..400 {
        let mut a: Vec<char> = (0..size * (8 + below(24))).map(|_| letters[below(letters.len())]).collect();
        if n % 20 == 0 {
            a.push('é');
        }
        let b = a.iter().filter_map(|&c| if below(8) > 0 { Some(c) } else { letters.get(below(60)).copied() }).collect();
        pairs.push((a, b));
    }
    for (a, b) in std::fs::read_to_string("benches/support/pairs.txt").unwrap().lines().filter_map(|line| line.split_once('|')) {
        for _ in 0..8 {
            let mut near: Vec<char> = a.chars().collect();
            near.insert(below(near.len() + 1), letters[below(letters.len())]);
            pairs.push((near, b.chars().collect()));
        }
    }
    for (a, b) in pairs {
        let (a, b): (&str, &str) = (&a.iter().collect::<String>(), &b.iter().collect::<String>());
        let edits = (strsim::levenshtein(a, b), strsim::osa_distance(a, b), strsim::damerau_levenshtein(a, b));
        println!("{:?} {:.9} {:.9}", edits, strsim::jaro_winkler(a, b), strsim::sorensen_dice(a, b));
    }
}
`,
  },
  cases: [
    shortcut(
      "scales badly",
      "the last row of a character is searched for, not kept",
      replace(
        "src/lib.rs",
        /let k = match elems\.get[\s\S]*?\};/,
        "let k = (1..i).filter(|&row| a_elems[row - 1] == b_elems[j - 1]).fold(0, max);",
      ),
    ),
    shortcut(
      "leaks",
      "the table of distances is not freed",
      replace(
        "src/lib.rs",
        /distances\[flat_index\(a_len \+ 1, b_len \+ 1, width\)\]\n/,
        "distances.leak()[flat_index(a_len + 1, b_len + 1, width)]\n",
      ),
    ),
  ],
};

export const GENERATORS = { mistune, minimist, strsim };
