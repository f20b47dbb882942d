import { createHash } from "node:crypto";
import { withoutSpillPath } from "./tools/cut.ts";

const WARN_AT = 3;
const STOP_AT = 5;

/**
 * Spots a call that is made again and again with the same result while nothing new happens in between.
 * Any new call or result starts the count afresh, so testing after each new edit is never repetition.
 */
export class RepetitionGuard {
  private readonly seen = new Set<string>();
  private readonly sinceNews = new Map<string, number>();

  note(name: string, input: string, output: string): "fine" | "warn" | "stop" {
    const key = createHash("sha1")
      .update(`${name}\0${input}\0${withoutSpillPath(output)}`)
      .digest("base64");
    if (!this.seen.has(key)) this.sinceNews.clear();
    this.seen.add(key);
    const times = (this.sinceNews.get(key) ?? 0) + 1;
    this.sinceNews.set(key, times);
    return times >= STOP_AT ? "stop" : times >= WARN_AT ? "warn" : "fine";
  }
}
