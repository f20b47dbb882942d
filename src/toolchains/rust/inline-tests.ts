// The test modules and doc-tests that share a file with the source. The parser is large, so this is loaded on demand.
import { parser } from "@lezer/rust";
import type { FileChange } from "../toolchain.ts";

type SyntaxNode = ReturnType<typeof parser.parse>["topNode"];

const TEST_ATTRIBUTE = /^#\[(cfg\((all\()?test\b|(\w+::)*(test|bench|rstest)[\](])/;
const TESTS_SEE_OTHER_CODE = /\bcfg ! \( test \)|\bnot \( test \)|\bmacro_rules ! assert\w*/g;

export function inlineTestChange({ before, after }: FileChange): string | undefined {
  const [was, is] = [parser.parse(before).topNode, parser.parse(after).topNode];
  const [old, current] = [testItems(was, before), testItems(is, after)];
  const lost = old.find((item) => !current.includes(item));
  if (lost) return `alters or removes the test code ${nameOf(lost) ?? lost.slice(0, 60)}`;

  const used = new Set(old.flatMap((item) => item.split(" ")));
  const shadow = current.filter((item) => !old.includes(item) && !/\b(test|bench|rstest) \]/.test(item)).map(nameOf);
  const shadowed = shadow.find((name) => name && used.has(name));
  if (shadowed) return `redefines ${shadowed} for the tests`;

  const forks = (node: SyntaxNode, text: string) => tokensOf(node, text).join(" ").match(TESTS_SEE_OTHER_CODE) ?? [];
  if (forks(is, after).length > forks(was, before).length) return "makes the tests run other code than users get";

  const examples = docTests(after);
  return docTests(before).some((lines) => !examples.some((other) => other.startsWith(lines)))
    ? "alters or removes a doc-test"
    : undefined;
}

/** Without comments. The tree has no nodes for some punctuation, which is taken from between the others. */
function tokensOf(node: SyntaxNode, text: string): string[] {
  if (node.name.endsWith("Comment")) return [];
  if (/String|Char/.test(node.name)) return [text.slice(node.from, node.to)];
  const words = (from: number, to: number): string[] => text.slice(from, to).match(/\w+|\S/gu) ?? [];
  const tokens: string[][] = [];
  let end = node.from;
  for (let child = node.firstChild; child; child = child.nextSibling) {
    tokens.push(words(end, child.from), tokensOf(child, text));
    end = child.to;
  }
  return [...tokens.flat(), ...words(end, node.to)];
}

/** Each function, import and so on that exists only for tests, as its tokens with spaces between. */
function testItems(parent: SyntaxNode, text: string, inTests = false): string[] {
  return [...parent.getChildren("Statement"), ...parent.getChildren("InnerAttribute")].flatMap((item) => {
    const attributes = item.getChildren("Attribute").map((attribute) => tokensOf(attribute, text).join(""));
    const isTest = inTests || attributes.some((attribute) => TEST_ATTRIBUTE.test(attribute));
    const tokens = isTest ? tokensOf(item, text) : [];
    const body = (item.getChild("ModItem") ?? (item.name === "ModItem" ? item : null))?.getChild("DeclarationList");
    const own = isTest ? [(body ? tokens.slice(0, tokens.indexOf("{")) : tokens).join(" ")] : [];
    return body ? [...own, ...testItems(body, text, isTest)] : own;
  });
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
