import { oneLine } from "../../core/text.ts";
import type { Ending } from "../../core/trace.ts";
import { resetTime } from "../reset-time.ts";
import type { AcpProgram } from "./programs.ts";

const LOGIN =
  /\b40[13]\b|authenticat|unauthori[sz]ed|not (logged|signed) in|api.?key.*(missing|invalid|not valid)|invalid.*api.?key/i;
const CREDIT = /\b402\b|insufficient.(quota|balance|credit|funds)|credit balance|out of credits/i;
const LIMIT =
  /usage limit|(daily|weekly|monthly|premium).*(quota|limit|allowance)|exhausted your|quota.*(exceeded|reset)|no quota/i;
const MODEL = /\b404\b|model.*not (found|supported|available)|(unknown|invalid) model/i;
const PASSING =
  /\b(429|5\d\d)\b|overloaded|capacity|rate.?limit|too many requests|fetch failed|ECONN|(not|unable to) connect/i;

/** The protocol has a code for a missing login alone, so the rest is told from the words. */
export function classify(text: string, { program, logIn }: AcpProgram, zone: string | undefined): Ending {
  const message = oneLine(text, 400);
  const unavailable = (cure: string): Ending => ({
    reason: "unavailable",
    message: `${message.replace(/\.$/, "")}. ${cure}`,
  });
  // A port or a path in an address is no status.
  const words = text.replace(/https?:\/\/\S+/g, "");
  if (CREDIT.test(words)) return unavailable("Add credit to the account, or use another agent.");
  if (LIMIT.test(words)) return { reason: "usage-limit", message, resetsAt: resetTime(text, Date.now(), zone) };
  if (LOGIN.test(words)) return unavailable(logIn);
  if (MODEL.test(words)) return unavailable(`Name a model that the account has: ${program}:PROVIDER/MODEL.`);
  return { reason: PASSING.test(words) ? "overloaded" : "failed", message };
}
