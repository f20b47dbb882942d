import type { Command } from "commander";
import { checks, type Finding } from "./doctor-checks.ts";
import { print, printJson } from "./print.ts";

export function define(command: Command): void {
  command.option("--json", "print one array").action(async ({ json }: { json?: boolean }) => {
    const findings = (await Promise.all(checks.map((check) => check(process.env)))).flat();
    if (json) printJson(findings);
    else print(describe(findings));
    if (findings.some(blocks)) process.exitCode = 1;
  });
}

function blocks({ ok, required }: Finding): boolean {
  return required && !ok;
}

function describe(findings: Finding[]): string {
  const width = Math.max(...findings.map(({ name }) => name.length));
  const lines = findings.map((finding) => {
    const mark = finding.ok ? "ok" : finding.required ? "MISSING" : "missing";
    return `${mark.padEnd(7)}  ${finding.name.padEnd(width)}  ${finding.detail}`;
  });
  const blockers = findings.filter(blocks).map(({ name }) => name);
  const conclusion = blockers.length
    ? `Pawl cannot run without: ${blockers.join(", ")}.`
    : "Pawl can run here. A run needs one agent that is ok, or --agent-command; pawl demo needs neither.";
  return [...lines, "", conclusion].join("\n");
}
