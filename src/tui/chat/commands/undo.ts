import { UsageError } from "../../../core/errors.ts";
import type { SlashCommand } from "./command.ts";
import { takeBack } from "./rewind.ts";

export const undo: SlashCommand = {
  name: "undo",
  argument: "[files|conversation] [why]",
  summary: "Take back the last turn: its files and its messages",
  async run(context, argument) {
    const [, part = "", reason = ""] = /^(?:(both|files|conversation)(?:[\s:,]+|$))?(.*)$/is.exec(argument) ?? [];
    // A single word is more likely a slip than a reason.
    if (!part && /^[a-z]+$/i.test(reason)) {
      throw new UsageError(
        "/undo takes files or conversation, or nothing for both, and then your reason in a few words.",
      );
    }
    const only = part.toLowerCase();
    const all = await context.client.chat("checkpoints.list", {});
    const last = all.find((it) =>
      only === "files" ? it.files.length > 0 : only !== "conversation" || it.conversation,
    );
    if (!last) {
      // Outside git, this throws the reason.
      if (only === "files") await context.client.chat("chat.diff", {});
      throw new UsageError("There is nothing to undo.");
    }
    const conversation = only !== "files" && last.conversation;
    await takeBack(context, { checkpoint: last.id, files: only !== "conversation", conversation, reason });
  },
};
