import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import { loadConfig } from "../../platform/config.ts";
import { findWorkspace } from "../../platform/workspace.ts";
import { planDirectory } from "../../runs/experiment/discovery.ts";
import { note, print } from "../print.ts";
import { fromHere } from "./pick-doc.ts";
import { starterDoc } from "./starter.ts";

export function define(command: Command): void {
  command.argument("[name]", "the experiment's name, or a path", "experiment").action(async (name: string) => {
    const workspace = await findWorkspace(process.cwd(), process.env);
    const doc = /\.md$/i.test(name) ? name : `${name}.md`;
    const file = doc.includes("/") ? resolve(doc) : join(planDirectory(workspace, loadConfig(workspace)), doc);
    if (existsSync(file)) {
      throw new UsageError(`${fromHere(file)} already exists. Edit it, or choose a name: pawl experiment init NAME`);
    }
    const files = (await workspace.repository?.git.list(["ls-files", "-z"])) ?? [];
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, starterDoc(files), { flag: "wx" });
    print(`Wrote ${fromHere(file)}`);
    note(`Fill in its metrics and brief, then check it: pawl experiment validate ${shellQuote(fromHere(file))}`);
  });
}
