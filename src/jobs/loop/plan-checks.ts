// A check in a Markdown plan is run however it is typed, or else refused. None is passed over in silence.
import { parse } from "unbash";
import { UsageError } from "../../core/errors.ts";
import { oneLine, shellQuote } from "../../core/text.ts";
import { which } from "../../platform/paths.ts";
import type { Line } from "./markdown-lines.ts";

export interface FoundCheck {
  commands: string[];
  /** The lines that it takes, from 0. */
  lines: number[];
  /** Set if it is in words, which only a reviewer can hold the work to. */
  warning?: string;
  /** Why it cannot be run. That matters only if its item is open. */
  refusal?: UsageError;
}

const BULLET = /^(?:[-*+]|\d+[.)])\s+/;
/** The first always announce a check. The others do only in an item, and if nothing but a command follows. */
const [CERTAIN, POSSIBLE] = ["checks?|verify|verification", "tests?|validat(?:e|ion)|acceptance|done when"];
const NAME = `[*_]*(?:(${CERTAIN})|${POSSIBLE})(?: (?:commands?|cmd|with|by))?[*_]*`;
const LABEL = new RegExp(
  `^[^\\p{L}\\p{N}\`]*${NAME}\\s*(?:[:：=][*_]*|[-–—](?= )|$|(?=\`[^\`]+\`\\.?$))\\s*(.*)$`,
  "iu",
);
const LABEL_WITHIN = new RegExp(`[\\s(\\[]${NAME}[:：][*_]*\\s*((?:run )?\`.*)$`, "i");
const SPAN = /(`+)(.+?)(?<!`)\1(?!`)/g;
/** What may stand between and around commands without changing what they mean. */
const FILLER =
  /\b(and|then|also|both|all|run|runs|running|that|should|must|still|pass(es)?|succeeds?|is|are|green|clean(ly)?|exits?( with)?|code|0|ok|successfully|(with )?(no|without) (\w+ )?(errors|warnings|failures))\b|[\s.,;:&+*_()[\]→>✅–—-]/giu;
const OTHER_OUTCOME =
  /\b(fail\w*|errors?|non-?zero|not?|nothing|empty|returns?|prints?|outputs?|shows?|gives?|contains?|or)\b|[→=]|->/i;
const WORDS =
  /^\p{Lu}\p{Ll}|^\P{ASCII}|\b(that|the|is|are|sure|should|must|it|works|exists|correctly|manually)\b(?![-./=])/u;
const BUILTIN = /^(cd|\[\[?|!|\(.*|for|if|export|set|source|exit|\w+=.*|.*\/.*)$/;

function isCommand(text: string): boolean {
  const [first = ""] = text.trim().split(/\s+/);
  // A path alone is a file that the text speaks of.
  if (!text.includes(" ") && /^[\w@]\S*[./]/.test(first)) return false;
  return (
    BUILTIN.test(first) || which(first, process.env) !== undefined || /^[a-z][\w.-]* .*(--?\w|\w[/.]\w)/.test(text)
  );
}

/** The check that `text` announces, if any. It is all of line `at`, or the title of an item there. */
export function checkAt(
  file: string,
  lines: Line[],
  at: number,
  text: string,
  { isTitle, inItem }: { isTitle: boolean; inItem: boolean },
): FoundCheck | undefined {
  const [whole, certain, rest = ""] = LABEL.exec(text.replace(BULLET, "")) ?? LABEL_WITHIN.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const refused = (cause: string): FoundCheck => {
    const cure = "Write it as Check: `command`, with a command that exits with 0 once the item is done.";
    const refusal = new UsageError(`${file}:${at + 1}: "${oneLine(text, 60)}" ${cause}. ${cure}`);
    return { commands: [], lines: [at], refusal };
  };
  const below = rest.trim() === "" || rest.endsWith(":") ? linesBelow(lines, at) : { lines: [], parts: [] };
  const readings = below.parts.length > 0 ? below.parts : [read(rest)];
  if (isTitle && /\b(manual|visual)/i.test(text.replace(rest, ""))) return undefined;
  const commands = readings.flatMap((reading) => (Array.isArray(reading) ? reading : []));
  const found = { commands, lines: [at, ...below.lines] };
  if (!certain) return inItem && commands.length > 0 && commands.every(isCommand) ? found : undefined;
  if (commands.some((command) => parse(command).errors?.length || / <\w+>( |$)/.test(command)))
    return refused("is no valid shell command");
  if (readings.includes("unclear")) return refused("has a command, and Pawl cannot tell what it must do");
  if (!readings.includes("words")) return found;
  if (isTitle) return undefined;
  if (/^check/i.test(certain) && commands.length === 0) return refused("is no command that Pawl can run");
  const warning = `${file}:${at + 1}: "${oneLine(text, 60)}" is in words, so Pawl cannot run it. The agent and the reviewer get it as text.`;
  return { ...found, warning };
}

type Reading = string[] | "words" | "unclear";

function read(text: string): Reading {
  const spans = [...text.matchAll(SPAN)].map(([, , code = ""]) => code.trim().replace(/^\$ /, ""));
  if (spans.length === 0) {
    const bare = text.trim().replace(/^\$ /, "");
    if (!bare || WORDS.test(bare)) return "words";
    return isCommand(bare) && !bare.includes("`") ? [bare] : /^\S+$|--|[`|&]/.test(bare) ? "unclear" : "words";
  }
  const around = text.replace(SPAN, " ").replace(FILLER, " ").trim();
  if (around === "") return spans;
  const commands = spans.filter(isCommand);
  if (commands.length === 0) return "words";
  return spans.length === 1 && /^(run )?`/i.test(text) && !OTHER_OUTCOME.test(around) ? spans : "unclear";
}

/** What follows a label that stands alone: a code block, or lines with a command each. */
function linesBelow(lines: Line[], at: number): { lines: number[]; parts: Reading[] } {
  const indentOf = (index: number) => lines[index]?.text.search(/\S/) ?? 0;
  const isBullet = (index: number) => BULLET.test(lines[index]?.text.trim() ?? "");
  const found: ReturnType<typeof linesBelow> = { lines: [], parts: [] };
  for (let index = at + 1; index < lines.length; index++) {
    const { text = "", block } = lines[index] ?? {};
    const content = text.trim().replace(BULLET, "");
    if (block?.kind === "code") {
      if (block.start === index && found.parts.length > 0) break;
      if (block.start === index) found.parts.push(scriptIn(block.content, block.lang));
    } else if (content) {
      const isInner = indentOf(index) > indentOf(at) || (indentOf(index) === indentOf(at) && !isBullet(at));
      const belongs = isBullet(index) ? isInner : found.parts.length === 0 && indentOf(index) >= indentOf(at);
      if (block || !belongs || /^\[.?\]/u.test(content) || lines[index - 1]?.block?.kind === "code") break;
      found.parts.push(read(content));
    }
    if (content) found.lines.push(index);
  }
  return found;
}

function scriptIn(code: string, lang = ""): Reading {
  if (!/^((ba|z)?sh|shell|console|shell-?session|text|)$/i.test(lang)) return "unclear";
  const all = code.split("\n").filter((line) => line.trim() && !/^\s*#/.test(line));
  const prompted = all.filter((line) => /^\s*\$ /.test(line)).map((line) => line.replace(/^\s*\$ /, ""));
  const script = prompted.length > 0 ? prompted : all;
  if (script.length <= 1) return script.length === 1 ? script.map((line) => line.trim()) : "unclear";
  // Any line that fails must fail the check, and `-e` overlooks the left of an `&&`.
  const isList = script.every(
    (line) => !/\\$|<<|^\s*(cd|export|set|source|\.) |^\s*\w+=\S*$|\$\(/.test(line) && !parse(line).errors?.length,
  );
  return isList
    ? script.map((line) => line.trim())
    : [`${/^bash$/i.test(lang) ? "bash" : "sh"} -ec ${shellQuote(prompted.length > 0 ? script.join("\n") : code)}`];
}
