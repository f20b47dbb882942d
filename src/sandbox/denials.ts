import { dirname } from "node:path";
import { oneLine } from "../core/text.ts";
import { diagnoseBubblewrap } from "./trial.ts";

/** One kind of thing that a sandbox refuses, known by the errors that programs print. */
interface Denial {
  sign: RegExp;
  /** What was refused and how to allow it, given the output around the sign. Undefined if it is meant to stay refused. */
  explain(context: string): string | undefined;
}

const DENIALS: Denial[] = [
  {
    sign: /^apply-seccomp: .*(userns|setgroups)/m,
    explain: (context) =>
      `every command: ${diagnoseBubblewrap(context.slice(context.lastIndexOf("apply-seccomp")))}\nOr pass --no-sandbox`,
  },
  {
    sign: /(listen|connect) EPERM\b.* \/|connect to the docker (daemon|api)|connection to your authentication agent|(socket\.py|multiprocessing.connection)[\s\S]{0,400}PermissionError: \[Errno 1\]/i,
    explain: () =>
      "a Unix socket. No setting opens one, since that would open Docker's and ssh-agent's too. " +
      "`node --import tsx` needs none, and --no-sandbox allows them all",
  },
  {
    sign: /network allow-?list|not in allowlist|CONNECT tunnel failed|tunnel error|Could not resolve host|ENOTFOUND|EAI_AGAIN|failure in name resolution|Network is unreachable|network (was|connectivity is) disabled/i,
    explain(context) {
      const host = /(?:https?:\/\/|host:? |ENOTFOUND |EAI_AGAIN |"host":")([\w-]+(?:\.[\w-]+)+)/.exec(context)?.[1];
      return `the network${host ? ` (${host})` : ""}. Add the host to sandbox.allowedDomains in Pawl's config, or install with \`setup\``;
    },
  },
  {
    // macOS refuses a write as it refuses anything else.
    sign: process.platform === "darwin" ? /Operation not permitted/i : /Read-only file system/i,
    explain(context) {
      const path = context.match(/(?<=^|[\s'"`‘])\/(?!(?:usr\/)?bin\/)[^\s'"`’:]+/g)?.at(-1);
      if (!path || /\/\.(git|pawl|claude)(\/|$)/.test(path)) return undefined;
      return `a write to ${oneLine(path)}. Add ${oneLine(dirname(path))} to sandbox.allowWrite in Pawl's config`;
    },
  },
];

/** Once may be an agent's slip. */
const TIMES_BEFORE_WARNING = 2;

/** Notices that a sandbox keeps refusing something, which would otherwise leave an agent unable to test its work. */
export class DenialWatcher {
  private readonly counts = new Map<Denial, number>();

  constructor(private readonly sandbox: string) {}

  /** Takes a command's output, and gives a warning once for each kind of denial. */
  read(output: string): string | undefined {
    const text = output.slice(-20_000);
    for (const denial of DENIALS) {
      const at = text.search(denial.sign);
      if (at < 0) continue;
      const lineEnd = text.indexOf("\n", at);
      const explanation = denial.explain(text.slice(Math.max(0, at - 400), lineEnd < 0 ? undefined : lineEnd));
      if (!explanation) continue;
      const times = (this.counts.get(denial) ?? 0) + 1;
      this.counts.set(denial, times);
      return times === TIMES_BEFORE_WARNING ? `${this.sandbox} keeps denying ${explanation}.` : undefined;
    }
    return undefined;
  }
}
