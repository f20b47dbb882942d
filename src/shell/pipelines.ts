import { lstatSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type Command, type CommandNode, type Pipeline, parse } from "unbash";
import { shellQuote } from "../core/text.ts";
import { type ScriptPlace, scriptCalledBy } from "./project-scripts.ts";
import { FILTER, inlineScript, walkScript, wordsOf } from "./syntax.ts";

/** A command that failed in a pipeline, where the shell gives only the last command's exit code. */
export interface FailedStage {
  command: string;
  code: number;
  /** Its output only went through filters such as `tail` or `tee`, whose own exit codes say nothing. */
  filtered: boolean;
}

/** The variable that names the file in which a rewritten script reports. */
export const STAGES_FILE = "PAWL_STAGES";

/** When `head` or `grep -q` has seen enough, Python and Node fail with this error rather than by SIGPIPE. */
export const BROKEN_PIPE = /broken ?pipe|\bEPIPE\b/i;

/** For these, a small exit code is an answer: nothing matched, the files differ, there is no such file. */
const ANSWERS: [program: RegExp, codes: number[]][] = [
  [/^((z|e|f|p)?grep|rg|ag|diff|cmp)$/, [1]],
  [/^ls$/, [1, 2]],
];
const SIGPIPE = 141;
/** What `xargs grep` gives when grep finds nothing. */
const XARGS_FAILED = 123;
/** How far scripts that call scripts are followed. */
const MAX_DEPTH = 3;
/** Linux takes 128 KB in one argument. */
const LONGEST = 100_000;

/**
 * The same script, in which each pipeline's commands but the last report a failure to the file `$PAWL_STAGES`.
 * Unlike `pipefail`, it changes no exit code, so `tsc | grep -c error` still works.
 * Given a `place`, so do the project's shell scripts that it calls.
 */
export function reportingStages(script: string, place?: ScriptPlace, depth = 0): string {
  if (!(script.includes("|") || (place && /sh\b|\//.test(script))) || parse(script).errors?.length) return script;
  // A script that asks for these codes deals with them itself.
  const handlesStages = depth > 0 && /pipefail|PIPESTATUS/.test(script);
  const folders = [...(place?.folders ?? [])];
  const here = () => (place && depth < MAX_DEPTH ? { ...place, folders: [...folders] } : undefined);
  const edits: { pos: number; end: number; text: string }[] = [];
  // Where the script itself looks at an exit code, a failure is expected.
  const tested: { pos: number; end: number }[] = [];
  const substitutions: { pos: number; end: number }[] = [];
  const within = (ranges: typeof tested, node: Pipeline | Command) =>
    ranges.some(({ pos, end }) => pos <= node.pos && node.end <= end);

  walkScript(
    script,
    {},
    {
      enter(node) {
        if (node.type === "If" || node.type === "While") tested.push(node.clause);
        if (node.type === "AndOr") tested.push(...node.commands.filter((_, i) => node.operators[i] === "||"));
        if (node.type === "CommandExpansion") (node.text.startsWith("`") ? tested : substitutions).push(node);
      },
      leave(node) {
        if (node.type === "Command") {
          const inline = inlineScript(wordsOf(node));
          // Only a script in which the outer shell expands nothing can be quoted again.
          const word = node.args.find(
            (arg) => arg.type === "Word" && arg.value === inline && /^('[^']*'|"[^"$`\\]*")$/.test(arg.text),
          );
          const rewritten = inline && word && reportingStages(inline, here(), depth);
          if (rewritten && rewritten !== inline)
            edits.push({ pos: word.pos, end: word.end, text: shellQuote(rewritten) });
          const [program, target] = wordsOf(node);
          if (program?.text === "cd" && target?.kind === "literal")
            folders.unshift(resolve(folders[0] ?? "", target.text));
          const from = here();
          if (from && !within(tested, node)) edits.push(...inliningScript(node, from, depth));
        }
        if (handlesStages) return;
        if (node.type !== "Pipeline" || node.prefixes.length > 0 || within(tested, node)) return;
        for (const [index, stage] of node.commands.slice(0, -1).entries()) {
          const later = node.commands.slice(index + 1);
          const filtered =
            !within(substitutions, node) && later.every((next) => FILTER.test(programsOf(next)[0] ?? ""));
          const trap = reportOnExit(script.slice(stage.pos, stage.end), stage, filtered);
          edits.push(
            { pos: stage.pos, end: stage.pos, text: ` ( ${trap}; ` },
            { pos: stage.end, end: stage.end, text: " )" },
          );
        }
      },
    },
  );
  // From the end, so that the positions of the others hold. At one position, the later edit goes first.
  const whole = edits
    .toReversed()
    .toSorted((a, b) => b.pos - a.pos)
    .reduce((text, edit) => text.slice(0, edit.pos) + edit.text + text.slice(edit.end), script);
  return place && Buffer.byteLength(whole) > LONGEST ? reportingStages(script, undefined, depth) : whole;
}

/** Makes `bash run.sh` into `bash -c '<its rewritten text>' run.sh`, which leaves the file, `$0` and line numbers as they are. */
function inliningScript(node: Command, place: ScriptPlace, depth: number) {
  const call = scriptCalledBy(wordsOf(node), place);
  const word = call && [node.name, ...node.args][call.index];
  if (!call || !word) return [];
  const { index, shell, file, text } = call;
  const folders = [...new Set([...place.folders, dirname(file), place.root])];
  const rewritten = reportingStages(text, { ...place, folders }, depth + 1);
  if (rewritten === text) return [];
  const isThatFile = `[ "$0" -ef ${shellQuote(file)} ]${index === 0 ? ' && [ -x "$0" ]' : ""}`;
  const otherwise = `exec ${index > 0 ? `${shell} ` : ""}"$0" "$@"`;
  const code = `${isThatFile} || ${otherwise}; ${rewritten.replace(/(\$\{?)BASH_SOURCE(\[0\])?/g, (_, start) => `${start}0`)}`;
  return [{ pos: word.pos, end: word.pos, text: `${index === 0 ? `${shell} ` : ""}-c ${shellQuote(code)} ` }];
}

function reportOnExit(command: string, stage: CommandNode, filtered: boolean): string {
  const [first = "", ...rest] = programsOf(stage);
  const program = /^(git|xargs)$/.test(first) ? (rest.find((word) => !word.startsWith("-")) ?? "") : first;
  const answers = ANSWERS.find(([pattern]) => pattern.test(program))?.[1];
  const fine = [0, SIGPIPE, ...(answers ?? []), ...(answers && first === "xargs" ? [XARGS_FAILED] : [])];
  const report = `printf '%s %s %s\\0' $pawl_code ${filtered} ${shellQuote(command)} >> "\${${STAGES_FILE}:-/dev/null}"`;
  return `trap ${shellQuote(`pawl_code=$?; case $pawl_code in ${fine.join("|")}) ;; *) ${report};; esac; exit $pawl_code`)} EXIT`;
}

function programsOf(stage: CommandNode): string[] {
  return stage.type === "Command" ? wordsOf(stage).map(({ text }) => basename(text)) : [];
}

/** Reads and removes the file in which a rewritten script has reported. */
export function takeStages(file: string): FailedStage[] {
  if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return [];
  const stages = parseStages(readFileSync(file, "utf8"));
  rmSync(file);
  return stages;
}

function parseStages(report: string): FailedStage[] {
  return report.split("\0").flatMap((entry) => {
    const [, code, filtered, command] = /^(\d+) (\w+) (.*)$/s.exec(entry) ?? [];
    return command ? { command, code: Number(code), filtered: filtered === "true" } : [];
  });
}
