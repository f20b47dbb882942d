import { formatDuration, MINUTE } from "../../../core/duration.ts";
import type { ChatListing } from "../../../daemon/protocol.ts";
import type { ChatClient } from "../chat-client.ts";
import { label } from "../layout.ts";
import type { Screen } from "../screen.ts";
import type { SlashCommand } from "./command.ts";

export const resume: SlashCommand = {
  name: "resume",
  argument: "[id]",
  summary: "Go back to an earlier conversation",
  async run({ client, screen }, wanted) {
    const current = await client.current();
    const options = (await client.list())
      .filter(({ id }) => id !== current.id)
      .map((listing) => ({ text: describeListing(listing), value: listing.id }));
    if (current.status === "unfinished") options.unshift({ text: "This one, which was cut off", value: current.id });
    if (!wanted && options.length === 0) return screen.say("There is no other conversation here.");

    const id = wanted || (await screen.choose("Which conversation?", options));
    if (!id) return;
    if (id !== current.id) await client.open(id);
    await askToContinue(client, screen);
  },
};

const STATUS_TEXT = { working: "still working", asking: "waiting for your answer", unfinished: "cut off", idle: "" };

function describeListing({ title, updatedAt, state }: ChatListing): string {
  const minutes = Math.floor((Date.now() - Date.parse(updatedAt)) / MINUTE);
  const age = minutes > 0 ? `${formatDuration(minutes * MINUTE)} ago` : "just now";
  const facts = [age, state && STATUS_TEXT[state.status], state?.clients && "open in another window"];
  return `${label(title, 40) || "Untitled"} (${facts.filter(Boolean).join(", ")})`;
}

/** The id of a conversation that went on without a window, if there is one and the user wants it. */
export async function askToAttach(client: ChatClient, screen: Screen): Promise<string | undefined> {
  const missed = (await client.list()).filter(({ missed, state }) => missed && !state?.clients).slice(0, 5);
  if (missed.length === 0) return undefined;
  screen.open();
  return screen.choose("A conversation here went on without a window. Attach, and see what you missed?", [
    ...missed.map((listing, index) => ({
      text: `Attach: ${describeListing(listing)}`,
      key: index === 0 ? "y" : undefined,
      value: listing.id,
    })),
    { text: "Start a new conversation", key: "n", value: undefined },
  ]);
}

export async function askToContinue(client: ChatClient, screen: Screen): Promise<void> {
  if ((await client.current()).status !== "unfinished") return;
  const wanted = await screen.choose("The last turn was cut off. Go on with it?", [
    { text: "Yes, from where it stopped", key: "y", value: true },
    { text: "No, leave it", key: "n", value: false },
  ]);
  if (wanted) await client.chat("chat.resume", {});
}
