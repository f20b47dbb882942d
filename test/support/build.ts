import { execFileSync } from "node:child_process";

/** Tests run the built `pawl`. Older chunks stay, since another test run may be using them. */
export default function setup() {
  execFileSync(process.execPath, ["scripts/build.js", "--keep-stale"], { stdio: "inherit" });
}
