import { PROVIDER_NAMES, SUBSCRIPTIONS } from "../../../models/providers.ts";
import { parseModelSpec } from "../../../models/settings.ts";
import type { SlashCommand } from "./command.ts";

export const model: SlashCommand = {
  name: "model",
  argument: "[provider/model]",
  summary: "Show or change this chat's model",
  async run({ client, screen }, wanted) {
    const state = wanted ? await client.configure(parseModelSpec(wanted)) : await client.current();
    const providers = [...PROVIDER_NAMES, ...Object.keys(SUBSCRIPTIONS)].join(", ");
    const how = `\nTo change it, give /model a model, a provider, or provider/model.\nProviders: ${providers}.`;
    screen.say(`The model is ${state.provider}/${state.model}.${wanted ? "" : how}`);
  },
};
