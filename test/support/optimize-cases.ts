// Third-party projects as a new user of `pawl optimize` has them. Where one has no quick benchmark, the user wrote one.
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { thirdPartyProject } from "./third-party.ts";
import { allowGo, allowRust } from "./toolchains.ts";

const sh = (repo, command) => execFileSync("sh", ["-c", command], { cwd: repo.dir, env: repo.env, stdio: "pipe" });
const allowC = (repo) =>
  repo.allow("cc", "gcc", "ld", "as", "ar", "ranlib", "make", "cmake", "ctest", "getconf", "perf");

/** Installs a Python tool beside the project, as pipx would. */
function pipx(repo, tool) {
  sh(repo, `python3 -m venv ../tools && ../tools/bin/pip install --quiet ${tool}`);
  symlinkSync(join(repo.base, "tools/bin", tool), join(repo.bin, tool));
}

/** By project: the command that the user types, if any; the files that they add; and how they set it up. */
export const CASES = {
  mistune: {
    command: "pytest benchmark/test_speed.py",
    files: {
      "benchmark/test_speed.py": `import pathlib
import mistune
import pytest

@pytest.mark.benchmark(max_time=0.2)
@pytest.mark.parametrize("name", ["emphasis", "normal_ul"])
def test_render(benchmark, name):
    benchmark(mistune.html, (pathlib.Path(__file__).parent / "cases" / f"{name}.txt").read_text())
`,
    },
  },
  sqlparse: {
    command: "uv run python benchmark/run.py",
    files: {
      "benchmark/run.py": `import hashlib
import pathlib
import sqlparse

digest = hashlib.sha256()
for path in sorted(pathlib.Path("tests/files").glob("*.sql")):
    text = path.read_text(encoding="latin-1")
    digest.update(sqlparse.format(text, reindent=True, keyword_case="upper").encode())
print(digest.hexdigest())
`,
    },
    setUp(repo) {
      pipx(repo, "uv");
      sh(
        repo,
        'uv venv --quiet --python python3 && uv pip install --quiet --no-index --find-links "$PIP_FIND_LINKS" -e . pytest',
      );
    },
  },
  markdown: {
    command: "python bench/render.py",
    files: {
      "bench/render.py": `import hashlib
import pathlib
import markdown

digest = hashlib.sha256()
for path in sorted(pathlib.Path("docs").rglob("*.md")):
    digest.update(markdown.markdown(path.read_text("utf-8"), extensions=["extra", "toc"]).encode())
print(digest.hexdigest())
`,
    },
  },
  qs: {
    command: "node bench/run.js",
    files: {
      "bench/run.js": `const qs = require("..");
const hash = require("node:crypto").createHash("sha256");
for (let i = 0; i < 6000; i++) {
  const query = { page: i, q: "café au lait " + i, filter: { tags: ["a" + i, "b"], range: { from: i, to: 2 * i } } };
  hash.update(JSON.stringify(qs.parse(qs.stringify(query))));
}
console.log(hash.digest("hex"));
`,
    },
  },
  minimist: {
    files: {
      "bench.js": `const parse = require("./");
let keys = 0;
for (let i = 0; i < 40000; i++) keys += Object.keys(parse(["-abc", "--n=" + i, "--x.y", "z", "--no-w", "f" + i])).length;
console.log(keys);
`,
    },
  },
  "secure-json-parse": {
    command: "node benchmarks/throw.js",
    files: { "pnpm-lock.yaml": "lockfileVersion: '9.0'\n" },
    setUp: (repo) => symlinkSync(join(repo.dir, "node_modules/pnpm/bin/pnpm.cjs"), join(repo.bin, "pnpm")),
  },
  goldmark: {
    files: {
      "speed_test.go": `package goldmark

import (
	"io"
	"os"
	"testing"
)

func BenchmarkReadme(b *testing.B) {
	source, _ := os.ReadFile("README.md")
	for i := 0; i < b.N; i++ {
		Convert(source, io.Discard)
	}
}
`,
    },
    setUp: allowGo,
  },
  strsim: {
    command: "cargo run --quiet --release --example speed",
    files: {
      "examples/speed.rs": `fn main() {
    let text = include_str!("../README.md");
    let lines: Vec<&str> = text.lines().collect();
    let total: usize = lines.iter().flat_map(|a| lines.iter().map(move |b| strsim::damerau_levenshtein(a, b))).sum();
    println!("{}", total);
}
`,
    },
    setUp(repo) {
      allowRust(repo);
      repo.allow("perf");
    },
  },
  cjson: {
    files: {
      "bench.c": `#include <stdio.h>
#include <string.h>
#include "cJSON.h"

int main(void) {
  char text[128];
  unsigned long total = 0;
  int i;
  for (i = 0; i < 50000; i++) {
    cJSON *value;
    char *printed;
    sprintf(text, "[%d, %d.25, [true, null], [[], []]]", i, i);
    value = cJSON_Parse(text);
    printed = cJSON_Print(value);
    total += strlen(printed);
    cJSON_free(printed);
    cJSON_Delete(value);
  }
  printf("%lu\\n", total);
  return 0;
}
`,
    },
    setUp(repo) {
      allowC(repo);
      const target = "add_executable(bench bench.c)\ntarget_link_libraries(bench cjson)\n";
      repo.commit({ "CMakeLists.txt": repo.read("CMakeLists.txt") + target });
    },
  },
  "http-parser": {
    command: "./bench_urls",
    files: {
      "bench_urls.c": `#include <stdio.h>
#include "http_parser.c"

int main(void) {
  char text[128];
  struct http_parser_url url;
  long total = 0;
  for (int i = 0; i < 600000; i++) {
    int length = sprintf(text, "https://user@example.com:8080/a/b/%d?query=string&n=%d#end", i, i);
    http_parser_url_init(&url);
    total += http_parser_parse_url(text, length, 0, &url) + url.field_data[UF_QUERY].len;
  }
  printf("%ld\\n", total);
}
`,
    },
    setUp: allowC,
  },

  // These three were held out while detection was written.
  tomlkit: {
    command: "poetry run python bench.py",
    files: {
      "bench.py": `import pathlib
import tomlkit

size = 0
for name in ["0.5.0", "example", "hard", "pyproject"] * 10:
    size += len(tomlkit.dumps(tomlkit.parse(pathlib.Path(f"tests/examples/{name}.toml").read_text("utf-8"))))
print(size)
`,
    },
    setUp(repo) {
      pipx(repo, "poetry");
      symlinkSync(join(repo.bin, "python3"), join(repo.bin, "python"));
      // Poetry keeps the virtualenv in its cache folder, outside the project.
      sh(repo, "poetry run pip install --quiet pytest PyYAML && poetry run pip install --quiet --editable .");
    },
  },
  "fast-uri": {
    command: "node speed.js",
    files: {
      "speed.js": `const uri = require("./");
let size = 0;
for (let i = 0; i < 30000; i++) size += uri.serialize(uri.parse("https://u@example.com:8080/a/../b/" + i + "?q=1#f")).length;
console.log(size);
`,
    },
  },
  btree: {
    command: "go test -run none -bench 'BenchmarkInsert$' -benchtime 200ms",
    files: { "go.mod": "module github.com/google/btree\n\ngo 1.19\n" },
    setUp: allowGo,
  },
};

/** The caller removes the repository. */
export function optimizeCase(name) {
  const { command, files, setUp } = CASES[name];
  const repo = thirdPartyProject(name, files);
  setUp?.(repo);
  return { repo, args: ["optimize", ...(command ? [command] : [])] };
}
