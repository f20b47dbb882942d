import type { PermissionQuestion } from "../../../core/permission.ts";
import { count } from "../../../core/text.ts";
import { describeCall, type ToolCall, type ToolResult } from "../../../core/trace.ts";
import type { Style } from "../../style.ts";
import { type Block, escapeControls, hangingIndent, label, plain, wrap } from "../layout.ts";
import { drawDiff } from "./diff.ts";

const OUTPUT_LINES = 4;
const FAILURE_LINES = 8;
/** The user ran it in order to read it. */
const OWN_COMMAND_LINES = 20;
const LIVE_LINES = 5;
const DIFF_LINES = 40;

export function callHeading(call: ToolCall, tone: "faint" | "good" | "bad"): Block {
  const subject = label(describeCall(call), 400);
  return (_, style) => [`${style[tone](tone === "faint" ? "○" : "●")} ${toolName(call, style)} ${subject}`];
}

function toolName({ tool, parent }: Pick<ToolCall, "tool" | "parent">, style: Style): string {
  return (parent ? style.faint("sub-agent: ") : "") + style.strong(label(tool));
}

/** A call under way, with the end of what it has printed. */
export function runningCall(call: ToolCall, tail = ""): Block {
  const lines = tail.trim() ? outputLines(tail).slice(-LIVE_LINES) : [];
  return (width, style) => [
    ...callHeading(call, "faint")(width, style),
    ...lines.map((line) => style.faint(`  │ ${line}`)),
  ];
}

/** All that the user is asked to allow, with nothing cut. */
export function askedCall({ tool, subject, diff }: PermissionQuestion, call?: ToolCall): Block {
  return (width, style) => [
    ...wrap(style.caution("● "), `${toolName({ ...call, tool }, style)} ${escapeControls(subject)}`, width),
    ...(diff ? drawDiff(diff, width, style) : []),
  ];
}

/** Folded, it shows the end of a command's output, where the outcome is, and the start of any other. */
export function callResult(
  { output, failed, diff }: ToolResult,
  call: ToolCall | undefined,
  isExpanded: () => boolean,
): Block {
  const limit = call?.tool === "!" ? OWN_COMMAND_LINES : failed ? FAILURE_LINES : OUTPUT_LINES;
  const fromEnd = call?.command !== undefined;
  return (width, style) => {
    const all = outputLines(output);
    const shown = isExpanded() ? all : fromEnd ? all.slice(-limit) : all.slice(0, limit);
    const paint = failed ? style.bad : style.faint;
    // Why a call failed is worth the lines that wrapping takes.
    const wraps = failed || isExpanded() || call?.tool === "!";
    const lines = wraps ? wrap("", shown.join("\n"), width - 4, paint) : shown.map(paint);
    const hidden = all.length - shown.length;
    const more =
      hidden > 0 ? [style.faint(`… ${count(hidden, fromEnd ? "earlier line" : "more line")} (Ctrl+O expands)`)] : [];
    return [
      ...(output.trim() ? hangingIndent(style.faint("  └ "), fromEnd ? [...more, ...lines] : [...lines, ...more]) : []),
      ...(diff ? drawDiff(diff, width, style, isExpanded() ? undefined : DIFF_LINES) : []),
    ];
  };
}

/** Of a line that a progress bar has overwritten, only its last state. */
function outputLines(output: string): string[] {
  const lines = output.trimEnd().split(/\r*\n/);
  return lines.map((line) => plain(line.slice(line.lastIndexOf("\r") + 1).slice(0, 1000)));
}
