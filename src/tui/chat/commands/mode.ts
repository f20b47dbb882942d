import { MODES, type Mode } from "../../../core/permission.ts";
import { chosenFrom } from "../../../core/suggest.ts";
import type { ChatClient } from "../chat-client.ts";
import type { SlashCommand } from "./command.ts";

const EFFECTS: Record<Mode, string> = {
  normal: "asks before edits and commands",
  "accept-edits": "edits freely, and asks before commands",
  plan: "only reads",
  "auto-accept": "asks only before dangerous calls",
};

export const mode: SlashCommand = {
  name: "mode",
  argument: "[mode]",
  summary: "Change what the agent may do without asking",
  async run({ client, screen }, wanted) {
    const options = MODES.map((value) => ({ text: `${value}: ${EFFECTS[value]}`, value }));
    const chosen = wanted
      ? chosenFrom(MODES, wanted, "The mode")
      : await screen.choose("Which permission mode?", options);
    if (!chosen) return;
    await client.configure({ mode: chosen });
    screen.say(`In ${chosen} mode the agent ${EFFECTS[chosen]}.`);
  },
};

/** The change takes effect at once, so the cycle must not pass through `auto-accept`. */
export async function nextMode(client: ChatClient): Promise<void> {
  const { mode } = await client.current();
  await client.configure({ mode: mode === "normal" ? "accept-edits" : mode === "accept-edits" ? "plan" : "normal" });
}
