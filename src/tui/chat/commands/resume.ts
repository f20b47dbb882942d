import { describeListing, offerToGoOn } from "../offers.ts";
import { notice } from "../widgets/messages.ts";
import type { Command } from "./command.ts";

export const resume: Command = {
  name: "resume",
  argument: "[id]",
  summary: "Go back to an earlier conversation",
  async run({ link, screen }, wanted) {
    const current = await link.current();
    const options = (await link.list())
      .filter(({ id }) => id !== current.id)
      .map((listing) => ({ text: describeListing(listing), value: listing.id }));
    if (current.status === "unfinished") options.unshift({ text: "This one, which was cut off", value: current.id });
    if (!wanted && options.length === 0) return screen.show(notice("There is no other conversation here."));

    const id = wanted || (await screen.choose("Which conversation?", options));
    if (!id) return;
    if (id !== current.id) await link.open(id);
    await offerToGoOn(link, screen);
  },
};
