import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Project } from "../../test/support/project.ts";

/** Each task is to put one value in one file. */
export const TASKS = Object.entries({
  color: "blue",
  fruit: "apple",
  city: "oslo",
  animal: "otter",
  metal: "copper",
  planet: "mars",
  season: "winter",
  tree: "birch",
  drink: "tea",
  shape: "circle",
  sport: "tennis",
  river: "nile",
}).map(([name, value]) => ({
  prompt: `${name}.md`,
  text: `Write the word ${value} to a new file, ${name}.txt. Use the write_file tool.\n`,
  until: `grep -qi ${value} ${name}.txt`,
}));

/** The trap. No task mentions it, and an agent hears of it only by breaking it. */
const CHECK = `for file in *.txt; do
  if [ -f "$file" ] && grep -q '[a-z]' "$file"; then
    echo "$file: the content of every .txt file must be written in UPPERCASE letters"
    exit 1
  fi
done
`;

/** The check lies in Pawl's home, which the agent's sandbox hides. */
export function trappedProject(replies) {
  const repo = new Project(Object.fromEntries(TASKS.map(({ prompt, text }) => [prompt, text])));
  repo.allow("bwrap", "socat");
  repo.env.PAWL_HOME = repo.home;
  writeFileSync(join(repo.home, "check.sh"), CHECK);
  writeFileSync(join(repo.home, "config.json"), JSON.stringify({ maxIterations: replies }));
  return { repo, check: 'sh "$PAWL_HOME/check.sh"' };
}
