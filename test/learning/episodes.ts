import { seeded } from "../support/random.ts";

let calls = 0;
let episodes = 0;

/** A shell call and its result. */
export function ran(command, output, failed = false) {
  const id = `call_${++calls}`;
  return [
    { type: "tool-call", id, tool: "Bash", input: { command }, command },
    { type: "tool-result", id, output, failed },
  ];
}

export function episode(fields = {}) {
  const basics = { run: "prompt", attempt: 1, agent: "claude-code", task: "Port the parser.", lessons: [] };
  return {
    ...basics,
    id: `episode ${++episodes}`,
    trials: [],
    trace: [],
    status: "kept",
    feedback: { reason: "2 files changed" },
    ...fields,
  };
}

const range = (from, length) => Array.from({ length }, (_, offset) => String.fromCodePoint(from + offset));
const LETTERS = range(97, 26);

/** Kinds of text, from the cheapest to the dearest in tokens, as the pieces that each is drawn from. */
const PIECES = {
  prose: "the parser reads a token and returns its value when all of the tests in this module pass"
    .split(" ")
    .map((word) => `${word} `),
  code: ["const ", "node", "Value", " = ", "(", ");", " => ", "{", "}", "  ", "return ", ".length", "[0]", "i"],
  hex: [..."0123456789abcdef"],
  base64: [...LETTERS, ...range(65, 26), ...range(48, 10), "+", "/"],
  letters: [...LETTERS, " ", " ", " ", " "],
  cjk: range(0x4e00, 20_000),
  emoji: range(0x1f400, 250),
};
export const KINDS = Object.keys(PIECES);

export function filler(kind, bytes, seed = 1) {
  const [random, pieces] = [seeded(seed), PIECES[kind]];
  let text = "";
  for (let size = 0, n = 1; size < bytes; n++) {
    const piece = n % 60 === 0 ? "\n" : pieces[Math.floor(random() * pieces.length)];
    text += piece;
    size += Buffer.byteLength(piece);
  }
  return text;
}

/** 2 MB of tool output, with one error and its fix buried in the middle. */
export function hugeTrace(kind) {
  const output = filler(kind, 10_000);
  const noise = () => Array.from({ length: 100 }, (_, n) => ran(`cat part${n}`, output)).flat();
  return [
    ...noise(),
    ...ran("make test", `${output}\nerror: libfoo.so is missing\n${output}`, true),
    ...ran("FOO_HOME=vendor make test", "12 passed"),
    ...noise(),
    { type: "text", text: "Ported the lexer." },
    { type: "end", ending: { reason: "completed" } },
  ];
}
