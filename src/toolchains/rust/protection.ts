import { sections } from "../manifests.ts";
import type { Protection } from "../toolchain.ts";

export const protection: Protection = {
  runnerFiles: [/(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/],
  runnerSettings: [[/(^|\/)Cargo\.toml$/, cargoSettings]],
  inlineTestChange: async ({ before, after }) => rustChange(before, after),
  detectsRunner: [/cfg!\(test\)|cfg!?\((not\()?debug_assertions\)/],
};

function cargoSettings(text: string): string {
  const switches = text.match(/^\s*(test|doctest|bench|harness|autotests|autobenches)\s*=.*$/gm) ?? [];
  return [sections(text, /^\[(\[(test|bench)\]|profile\.(test|bench))/), ...switches.map((line) => line.trim())].join(
    "",
  );
}

/** Comments, raw strings, strings, characters, words and all else, so that a brace in a string opens nothing. */
const RUST_TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|b?r(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\.[^']*)'|\w+|\S/gu;
const TEST_ATTRIBUTE = /^(# \[ [^\]]* \] )*# \[ (cfg \( (all \( )?test\b|(\w+ : : )*(test|bench|rstest) [\](])/;
const TESTS_SEE_OTHER_CODE = /\bcfg ! \( test \)|\bnot \( test \)|\bmacro_rules ! assert\w*/g;

function rustChange(before: string, after: string): string | undefined {
  const [was, is] = [rustTokens(before), rustTokens(after)];
  const [old, current] = [testItems(was), testItems(is)];
  const lost = old.find((item) => !current.includes(item));
  if (lost) return `alters or removes the test code ${nameOf(lost) ?? lost.slice(0, 60)}`;

  const used = new Set(old.flatMap((item) => item.split(" ")));
  const shadow = current.filter((item) => !old.includes(item) && !/\b(test|bench|rstest) \]/.test(item)).map(nameOf);
  const shadowed = shadow.find((name) => name && used.has(name));
  if (shadowed) return `redefines ${shadowed} for the tests`;

  const [known, found] = [was, is].map((tokens) => tokens.join(" ").match(TESTS_SEE_OTHER_CODE) ?? []);
  if (found && found.length > (known?.length ?? 0)) return "makes the tests run other code than users get";

  const examples = docTests(after);
  return docTests(before).some((lines) => !examples.some((other) => other.startsWith(lines)))
    ? "alters or removes a doc-test"
    : undefined;
}

function rustTokens(text: string): string[] {
  return (text.match(RUST_TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
}

/** Each function, import and so on that exists only for tests, as its tokens with spaces between. */
function testItems(tokens: string[], inTests = false): string[] {
  return items(tokens).flatMap((item) => {
    const isTest = inTests || TEST_ATTRIBUTE.test(item.join(" "));
    const open = item.indexOf("{");
    if (open < 0 || item[open - 2] !== "mod") return isTest ? [item.join(" ")] : [];
    const inside = testItems(item.slice(open + 1, -1), isTest);
    return isTest ? [item.slice(0, open).join(" "), ...inside] : inside;
  });
}

/** An item runs from its attributes to a `;` or `}` outside all brackets. */
function items(tokens: string[]): string[][] {
  const found: string[][] = [];
  let [start, depth] = [0, 0];
  for (const [index, token] of tokens.entries()) {
    if (/^[[({]$/.test(token)) depth++;
    if (/^[\])}]$/.test(token)) depth--;
    const innerAttribute = token === "]" && tokens[start + 1] === "!" && tokens[start] === "#";
    if (depth > 0 || !(token === ";" || innerAttribute || (token === "}" && tokens[index + 1] !== ";"))) continue;
    found.push(tokens.slice(start, index + 1));
    start = index + 1;
  }
  return found;
}

function nameOf(item: string): string | undefined {
  return /\b(?:fn|mod|struct|enum|const|static|type|as|macro_rules !) (?!fn\b)(\w+)/.exec(item)?.[1];
}

/** The code blocks of doc comments, each with its opening fence, which may say to ignore it. */
function docTests(text: string): string[] {
  const docs = [...text.matchAll(/^\s*\/\/[/!](.*)$/gm)].map(([, line = ""]) => line.trim()).filter(Boolean);
  const blocks = [...docs.join("\n").matchAll(/^(```.*\n[\s\S]*?)^```$/gm)].map(([, block = ""]) => block);
  return blocks.filter((block) => /^```(rust|should_panic|edition\d+|[, ])*\n/.test(block));
}
