import { UsageError } from "../../../core/errors.ts";
import type { Command } from "./command.ts";

export const clear: Command = {
  name: "clear",
  summary: "Start a new conversation; this one stays saved",
  async run({ link, screen }) {
    if (screen.isBusy) throw new UsageError("A turn is under way. Wait for it, or cancel it with Esc.");
    await link.open(undefined);
  },
};
