import { formatDuration, MINUTE } from "../../core/duration.ts";
import type { ChatListing } from "../../daemon/protocol.ts";
import { label } from "./layout.ts";
import type { Link } from "./link.ts";
import type { Screen } from "./screen.ts";

const DOING = { working: "still working", asking: "waiting for your answer", unfinished: "cut off", idle: "" };

export function describeListing({ title, updatedAt, state }: ChatListing): string {
  const minutes = Math.floor((Date.now() - Date.parse(updatedAt)) / MINUTE);
  const age = minutes > 0 ? `${formatDuration(minutes * MINUTE)} ago` : "just now";
  const facts = [age, state && DOING[state.status], state?.clients && "open in another window"];
  return `${label(title, 40) || "Untitled"} (${facts.filter(Boolean).join(", ")})`;
}

/** The id of a conversation that went on without a window, if there is one and the user wants it. */
export async function offerMissed(link: Link, screen: Screen): Promise<string | undefined> {
  const missed = (await link.list()).filter(({ missed, state }) => missed && !state?.clients).slice(0, 5);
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

export async function offerToGoOn(link: Link, screen: Screen): Promise<void> {
  if ((await link.current()).status !== "unfinished") return;
  const wanted = await screen.choose("The last turn was cut off. Go on with it?", [
    { text: "Yes, from where it stopped", key: "y", value: true },
    { text: "No, leave it", key: "n", value: false },
  ]);
  if (wanted) await link.chat("chat.resume", {});
}
