import type { Command } from "commander";
import { loadCustomization } from "../agents/builtin/customization/customization.ts";
import { withVisibleControls } from "../platform/terminal-text.ts";
import { type Privileges, privilegesOf, revokeTrust, trust } from "../platform/trust.ts";
import { workspaceHere } from "./here.ts";
import { print } from "./print.ts";

export function define(command: Command): void {
  command.option("--revoke", "stop trusting this repository").action(async ({ revoke }: { revoke?: boolean }) => {
    const workspace = await workspaceHere();
    const { root } = workspace;
    if (revoke) return print(revokeTrust(workspace) ? `${root} is no longer trusted.` : `${root} was not trusted.`);
    const privileges = privilegesOf(workspace);
    trust(workspace, privileges);
    const { scripts } = await loadCustomization(workspace, () => {});
    trust(workspace, scripts);
    const enabled = describe(privileges, scripts);
    print(`Trusted ${root}. ${enabled ? `This enables:\n${enabled}` : "It asks for nothing that needs trust."}`);
    print("If what it asks for changes, run `pawl trust` again. `pawl trust --revoke` takes this back.");
  });
}

function describe({ settings, mcp }: Privileges, scripts: string[]): string {
  const lines = Object.entries(settings).map(
    ([key, value]) => `.pawl/config.json: ${key} = ${key.endsWith("apiKey") ? "(a key)" : JSON.stringify(value)}`,
  );
  if (mcp) lines.push(".mcp.json, whose servers run outside the sandbox:", ...mcp.trim().split("\n"));
  lines.push(...scripts.map(withVisibleControls));
  return lines.map((line) => `  ${line}`).join("\n");
}
