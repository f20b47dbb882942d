import { isInside } from "../../../platform/paths.ts";
import type { Access } from "./gate.ts";

type Kind = Access["kind"];

/** What the user has answered "always" to, in one session. */
export class Grants {
  private readonly given: { kind: Kind; scope: string }[] = [];

  add(kind: Kind, scopes: string[]): void {
    this.given.push(...scopes.map((scope) => ({ kind, scope })));
  }

  /** A call without scopes is never covered. */
  cover(kind: Kind, scopes: string[] = []): boolean {
    const granted = this.given.filter((grant) => grant.kind === kind);
    return scopes.length > 0 && scopes.every((scope) => granted.some((grant) => covers(kind, grant.scope, scope)));
  }
}

function covers(kind: Kind, granted: string, scope: string): boolean {
  if (kind === "write") return isInside(granted, scope);
  return scope === granted || (kind === "command" && scope.startsWith(`${granted} `));
}
