import type { Command } from "commander";
import { PawlError } from "../../core/errors.ts";
import { table } from "../../core/text.ts";
import { PROVIDER_NAMES, PROVIDERS } from "../../models/providers.ts";
import { selectEndpoint } from "../../models/select.ts";
import { readModelSettings, selectedSubscription } from "../../models/settings.ts";
import { configWarnings, type ProviderName } from "../../platform/config.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { workspaceHere } from "../here.ts";
import { print, printJson, warn } from "../print.ts";

export function define(command: Command): void {
  command.option("--json", "print one array").action(async ({ json }: { json?: boolean }) => {
    const workspace = await workspaceHere();
    for (const warning of configWarnings(workspace)) warn(warning);
    const subscription = selectedSubscription(workspace);
    if (subscription) warn(`${subscription} is selected. Its owner's program serves it, and knows its models.`);
    const selected = subscription ?? readModelSettings(workspace).provider;
    const rows = PROVIDER_NAMES.map((provider) => providerRow(workspace, provider, provider === selected));
    if (json) printJson(rows);
    else print(describe(rows));
  });
}

/** A row of `models list --json`. Scripts rely on these fields: add to them, rename none. */
function providerRow(workspace: Workspace, provider: ProviderName, selected: boolean) {
  const { model, key } = readModelSettings(workspace, { provider });
  const { defaultModel, keyVariable } = PROVIDERS[provider];
  const row = { provider, model: model ?? defaultModel ?? null, selected, keyVariable, keySource: key?.source ?? null };
  try {
    selectEndpoint(workspace, { provider });
    return { ...row, ready: true, problem: null };
  } catch (error) {
    if (!(error instanceof PawlError)) throw error;
    return { ...row, ready: false, problem: error.message };
  }
}

type Row = ReturnType<typeof providerRow>;

function describe(rows: Row[]): string {
  const name = ({ provider, model }: Row) => (model ? `${provider}/${model}` : provider);
  return table(rows.map((row) => [`${row.selected ? "*" : " "} ${name(row)}`, describeState(row)])).join("\n");
}

function describeState({ provider, selected, keySource, keyVariable, problem }: Row): string {
  const { selfHosted, alsoNeeds = [] } = PROVIDERS[provider];
  if (!problem) return keySource ? `key from ${keySource}` : selfHosted ? "needs no key" : "uses the cloud's own login";
  if (selected || keySource) return problem;
  return selfHosted ? "needs a base URL and a model" : `needs ${[keyVariable, ...alsoNeeds].join(", ")}`;
}
