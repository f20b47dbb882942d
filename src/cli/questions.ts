import { on } from "node:events";
import { createInterface } from "node:readline";

/** Yes-or-no questions on stderr. Answers may be typed or piped, and the end of input is a no. */
export function questions() {
  const reader = createInterface({ input: process.stdin });
  const answers = on(reader, "line", { close: ["close"] });
  return {
    async confirm(question: string, signal: AbortSignal): Promise<boolean> {
      const stop = () => reader.close();
      signal.addEventListener("abort", stop);
      process.stderr.write(`${question} [Y/n] `);
      const { done, value } = await answers.next();
      signal.removeEventListener("abort", stop);
      if (done || !process.stdin.isTTY) process.stderr.write("\n");
      signal.throwIfAborted();
      return !done && /^(y|yes|)$/i.test(String(value).trim());
    },
    close: () => reader.close(),
  };
}
