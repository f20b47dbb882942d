import type { Turn } from "./agent.ts";

/** What an agent needs to take up a turn's conversation again. Only the latest in each folder can be. */
export class Conversations<State> {
  private readonly latest = new Map<string, { id: string; state: State }>();

  remember({ cwd, conversation }: Turn, state: State | undefined): void {
    if (conversation && !conversation.followUp && state) this.latest.set(cwd, { id: conversation.id, state });
    else this.latest.delete(cwd);
  }

  /** The turn's prompt, and the conversation that it continues, if any. */
  open({ cwd, conversation, prompt }: Turn): { prompt: string; earlier?: State } {
    const known = this.latest.get(cwd);
    const followUp = known?.id === conversation?.id && conversation?.followUp;
    return followUp ? { prompt: followUp, earlier: known?.state } : { prompt };
  }
}
