import type { Insight } from "../../core/insight.ts";
import type { Detector } from "./detector.ts";

/** People type short messages. A longer one may be a pasted file: only an objection at its start is their own. */
const TYPED = { characters: 600, lines: 3 };
const SENTENCE = { words: 3, characters: 240 };

const OBJECTION =
  /^(?:(?:no|nope|wrong|again|actually|stop|that's (?:wrong|not right))(?:[,.!:;]| [-–—])+\s*|(?:as |like )?i (?:already |just )?(?:said|told you)(?: to| that)?[,:]?\s+)+/i;
const COURTESY = /^(?:(?:please|and|also|remember(?: to)?)[,:]?\s+)+|,? please(?=[.!]*$)/gi;
const STANDING =
  /^(?:(?:(?:you (?:should|must)|we) )?(?:always|never(?! mind))|(?:i |we )?prefer|from now on|going forward|in (?:the )?future|don't ever)\b/i;
const DIRECTIVE = /^(?:(?:we|you should) )?(?:use|run|put|keep|write|name|call|avoid|don't|do not|stop \w+ing)\b/i;
const CONTRAST = /\b(?:instead of|rather than)\b|, not\b/i;
const FOR_NOW = /\b(?:this time|for now|just once|yet|today)\b|\b(?:it|that|this|them|one)[.!]*$/i;

/** Standing preferences and corrections. It reads what the user typed, and nothing else. */
export const userWishes: Detector = ({ userText }) =>
  ownLines(userText).flatMap((line) => {
    const objects = OBJECTION.test(line);
    return line.split(/(?<=[.!?])\s+/).flatMap((sentence) => wishIn(sentence, objects) ?? []);
  });

function wishIn(sentence: string, objects: boolean): Insight | undefined {
  const wish = sentence.replace(OBJECTION, "").replace(COURTESY, "");
  if (wish.split(" ").length < SENTENCE.words || wish.length > SENTENCE.characters) return undefined;
  if (/[?:]$/.test(wish) || wish.includes(QUOTED) || FOR_NOW.test(wish)) return undefined;
  const corrects = DIRECTIVE.test(wish) && (objects || CONTRAST.test(wish) || /^(don't|do not) use|^stop/i.test(wish));
  if (!corrects && !STANDING.test(wish)) return undefined;
  const text = `${wish.charAt(0).toUpperCase()}${wish.slice(1).replace(/[.!]+$/, "")}.`;
  return { type: "pattern", kind: corrects || objects ? "correction" : "preference", text };
}

const QUOTED = "\uFFFC";

/** Without what is fenced, quoted or indented, or is introduced by a colon as somebody else's. */
function ownLines(message: string): string[] {
  const unfenced = message.replace(/(```|~~~)[\s\S]*?(\1|$)/g, "\n");
  const lines = unfenced.split(/\r?\n/).filter((line) => line.trim());
  const isShort = unfenced.length <= TYPED.characters && lines.length <= TYPED.lines;
  const typed = isShort ? lines : lines.slice(0, 1).filter((line) => OBJECTION.test(line));
  const own = typed
    .filter((line) => line.length <= TYPED.characters && !/^(\s*[>#<|]|\t| {2})/.test(line))
    .join("\n")
    .replaceAll("’", "'")
    .replace(/"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)/g, (quote) => (quote.split(" ").length > 3 ? QUOTED : quote));
  const [beforeColon = ""] = own.split(/(?<=:)\n|(?<=\b(?:says?|said|reads|wrote|prints|this|following):)\s/i);
  return beforeColon.split("\n").map((line) => line.trim());
}
