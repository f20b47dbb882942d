import type { Grant } from "../../../agents/builtin/permissions/grants.ts";
import type { SlashCommand } from "./command.ts";

const VERBS: Record<Grant["kind"], string> = {
  read: "Read",
  write: "Edit in",
  command: "Run",
  fetch: "Fetch from",
  other: "Use",
};

export const permissions: SlashCommand = {
  name: "permissions",
  summary: "List what is always allowed, and remove it",
  async run({ client, screen }) {
    const grants = await client.chat("permissions.list", {});
    if (grants.length === 0) return screen.say('Nothing is always allowed. A question\'s "always" adds to this list.');
    const describe = ({ kind, scope }: Grant) => `${VERBS[kind]} ${scope}`;
    const grant = await screen.choose("These are always allowed. Remove one?", [
      { text: "No, keep them all", key: "n", value: undefined },
      ...grants.map((value) => ({ text: `${describe(value)} (${value.saved ? "this project" : "this chat"})`, value })),
    ]);
    if (!grant) return;
    await client.chat("permissions.remove", { kind: grant.kind, scope: grant.scope });
    screen.say(`No longer always allowed: ${describe(grant)}`);
  },
};
