import { UsageError } from "../../../core/errors.ts";
import { count } from "../../../core/text.ts";
import type { RewindRequest } from "../../../daemon/protocol.ts";
import { label } from "../layout.ts";
import type { CommandContext, SlashCommand } from "./command.ts";

export const rewind: SlashCommand = {
  name: "rewind",
  summary: "Go back to before an earlier message",
  async run(context) {
    const { client, screen } = context;
    const all = await client.chat("checkpoints.list", {});
    if (all.length === 0) throw new UsageError("There is nothing to go back to.");
    const turn = await screen.choose(
      "Go back to before which message?",
      all.map((value) => ({
        text: `${label(value.prompt, 50)} (${count(value.files.length, "file")} changed)`,
        value,
      })),
    );
    if (!turn) return;

    const changed = new Set(all.filter(({ id }) => id >= turn.id).flatMap(({ files }) => files)).size;
    const parts = await screen.choose(
      "Restore what?",
      [
        {
          text: `The conversation and ${count(changed, "file")}`,
          key: "b",
          value: { files: true, conversation: true },
        },
        { text: "Only the files", key: "f", value: { files: true, conversation: false } },
        { text: "Only the conversation", key: "c", value: { files: false, conversation: true } },
      ].filter(({ value }) => (changed > 0 || !value.files) && (turn.conversation || !value.conversation)),
    );
    if (parts) await takeBack(context, { checkpoint: turn.id, ...parts });
  },
};

/** Asks before it overwrites an edit of the user's. The message that was taken back returns to the editor. */
export async function takeBack({ client, screen }: CommandContext, wanted: RewindRequest): Promise<void> {
  const except = wanted.files ? await filesToKeep({ client, screen }, wanted.checkpoint) : [];
  if (!except) return screen.say("Nothing was taken back.");
  const request = { ...wanted, except };
  let result = await client.chat("chat.rewind", request);
  if (!result.done) {
    const files = label(result.conflicts.join(", "), 300);
    const edited = await screen.choose<RewindRequest["edited"]>(`Changed outside the chat since then: ${files}`, [
      { text: "Cancel", key: "n", value: undefined },
      { text: "Keep those files as they are, and take back the rest", key: "k", value: "keep" },
      { text: "Overwrite them, and lose those edits", key: "o", value: "overwrite" },
    ]);
    if (!edited) return screen.say("Nothing was taken back.");
    result = await client.chat("chat.rewind", { ...request, edited });
  }
  if (request.conversation) screen.restoreDraft([result.prompt]);
}

/** Only the user knows whether they saved a file while a command ran. Undefined if they cancel. */
async function filesToKeep({ client, screen }: Pick<CommandContext, "client" | "screen">, checkpoint: number) {
  const turns = (await client.chat("checkpoints.list", {})).filter(({ id }) => id >= checkpoint);
  const files = [...new Set(turns.flatMap(({ uncertain }) => uncertain))];
  if (files.length === 0) return [];
  const title = `${count(files.length, "file")} changed by a command, or by you while the agent worked`;
  return screen.choose<string[] | undefined>(`${title}: ${label(files.join(", "), 300)}`, [
    { text: "Cancel", key: "n", value: undefined },
    { text: "Keep those files as they are, and take back the rest", key: "k", value: files },
    { text: "Take them back too", key: "y", value: [] },
  ]);
}
