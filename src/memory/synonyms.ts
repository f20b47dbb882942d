import { termsOf } from "./words.ts";

/** Words that programmers use for one another. A product's name belongs here only with the language that it serves. */
const GROUPS = `
  delete remove drop erase purge; create add make; change edit modify update; upgrade bump update; revert rollback undo;
  fail error crash throw exception; reject refuse deny forbid; allow permit; run execute launch invoke; start boot launch;
  stop kill terminate; fetch download pull; send post deliver; find search lookup; check verify validate;
  build compile; release publish deploy ship; install setup; retry again; wait sleep delay; hang stall freeze deadlock;
  fast speed quick performance; slow latency performance; large big huge; small tiny; empty blank; missing absent;
  old stale outdated legacy; duplicate twice repeat; flaky intermittent; concurrent parallel thread; cache memoize memoise;
  folder directory dir; config configuration setting; env environment; var variable; arg argument parameter param;
  flag option; dependency package library module; repo repository; doc documentation manual; db database sql;
  prod production; dev development local; temp tmp temporary; auth authentication login; token jwt credential;
  admin administrator; app application; func function method; endpoint route api; log logging; mail email;
  image picture photo; color colour; memory ram heap oom; disk storage; time clock timer; date timestamp;
  mock stub fake; fixture sample example; lint linter; ci pipeline; pr pull; page paging pagination;
  mac macos apple; js javascript node; ts typescript tsc; py python pip pytest; rust cargo; java maven mvn gradle;
  k8s kubernetes kubectl; postgres postgresql pg; container docker`;

let synonyms: Map<string, string[]> | undefined;

/** Takes and gives stems. */
export function synonymsOf(term: string): string[] {
  synonyms ??= indexed(GROUPS.split(";").map(termsOf));
  return synonyms.get(term) ?? [];
}

function indexed(groups: string[][]): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const group of groups) for (const term of group) index.set(term, [...(index.get(term) ?? []), ...group]);
  return index;
}
