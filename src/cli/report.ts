import { writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../core/errors.ts";
import { isFolder, privateDir } from "../platform/paths.ts";
import { FORMATS, type Format, renderReport } from "../report/render.ts";
import { workspaceHere } from "./here.ts";
import { print, warn } from "./print.ts";
import { oneOf } from "./run-flags.ts";
import { chooseRun } from "./workspace-runs.ts";

interface Flags {
  out?: string;
  format?: Format;
}

export function define(command: Command): void {
  command
    .argument("[name]", "the run; default: the one that is running, or else the latest")
    .option(
      "--out <file>",
      "where to write it, or - for stdout; default: beside the run's record, outside your checkout",
    )
    .addOption(oneOf("--format <format>", "a page, or a pull request's text (default: md if --out ends so)", FORMATS))
    .action(report);
}

async function report(name: string | undefined, { out, format }: Flags): Promise<void> {
  format ??= /\.(md|markdown)$/i.test(out ?? "") ? "md" : "html";
  if (out !== undefined && out !== "-") checkOutputPath(out);
  const workspace = await workspaceHere();
  const { text, runDir } = await renderReport(workspace, (store) => chooseRun(store, name), format, warn);
  if (out === "-") return print(text.trimEnd());
  const file = resolve(out ?? join(privateDir(runDir), `report.${format}`));
  writeFileSync(file, text);
  print(file);
}

function checkOutputPath(out: string): void {
  if (!isFolder(dirname(out))) throw new UsageError(`--out: there is no folder ${dirname(out)}. Make it first.`);
  if (isFolder(resolve(out)) || /[\\/]$/.test(out)) {
    throw new UsageError(`--out: "${out}" is a folder. Name a file, such as ${join(out, "report.html")}`);
  }
}
