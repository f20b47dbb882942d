import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import type { Frame, Profiler, Sample } from "../profiler.ts";
import { LOAD_HIDDEN_SITECUSTOMIZE } from "./sitecustomize.ts";

/**
 * Every Python process loads this as `sitecustomize`, so it reaches those behind scripts and test runners too. cProfile
 * would know no lines and no stacks, and before Python 3.12 sees one thread. The sampler appends to its file as it goes, since
 * the workers of a pool end without running their exit hooks. It imports next to nothing, so as to hide no import.
 */
const SAMPLER = String.raw`
import _thread, atexit, gc, os, sys, threading
from opcode import opname
from time import clock_gettime, monotonic, process_time, sleep, thread_time

HERE = os.path.dirname(__file__)
POOLS = ("threading", "queue", "multiprocessing", "concurrent")

def stack_of(frame):
    stack = []
    while frame and len(stack) < 150:
        code = frame.f_code
        if code.co_filename != __file__:
            if id(code) not in codes:
                codes[id(code)] = code
                file = code.co_filename if code.co_filename.startswith("<") else os.path.abspath(code.co_filename)
                name = getattr(code, "co_qualname", code.co_name)
                lines.append("code\t%x\t%d\t%s\t%s" % (id(code), code.co_firstlineno, name, file))
            stack.append("%x:%d" % (id(code), frame.f_lineno or 0))
        frame = frame.f_back
    return " ".join(stack)

def record(kind, seconds, frame, callee=""):
    lines.append("%s\t%.6f\t%s\t%s" % (kind, seconds, stack_of(frame), callee))

# A thread gives way to the sampler only at a loop's end, a function's start, or in or after native code. Without this
# hook, what a function does after its last call would be charged to its caller.
def hook(frame, event, callee):
    pass

def instruction_of(frame):
    code, at = frame.f_code.co_code, max(frame.f_lasti, 0)
    while at > 0 and opname[code[at]] == "CACHE":
        at -= 2
    return opname[code[at]]

# Linux names a thread's clock after its id. Elsewhere this is None, and the wall clock serves.
def cpu_time(ident):
    own = os.getpid() if ident == main else getattr(threading._active.get(ident), "native_id", None)
    try:
        return clock_gettime(~own << 3 | 6) if own and sys.platform == "linux" else None
    except OSError:
        return None

# On a busy machine, a thread that has had no time may only be waiting for a core.
def is_asleep():
    with open("/proc/self/stat", "rb") as stat:
        return stat.read().rsplit(b") ", 1)[1][:1] != b"R"

def is_idle(frame):
    while frame.f_back and frame.f_globals.get("__name__") == "selectors":
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).split(".")[0] in POOLS

def sample(ident, frame, elapsed):
    now = cpu_time(ident)
    before, counted[ident] = counted.get(ident, 0), now or 0
    # A new thread may have the id of an old one.
    seconds = elapsed if now is None else now - before if now >= before else now
    if frame.f_code is hook.__code__:
        event, callee = frame.f_locals.get("event"), frame.f_locals.get("callee")
        kind = {"c_return": "native", "c_exception": "native", "return": "return"}.get(event, "run")
        owner = frame.f_back.f_back if event == "call" and frame.f_back else frame.f_back
        record(kind, seconds, owner, getattr(callee, "__qualname__", "") if kind == "native" else "")
    elif seconds <= 0:
        # The stack is taken first, since reading a file lets the thread run on.
        stack = ident == main and not is_idle(frame) and stack_of(frame)
        if stack and "CALL" in instruction_of(frame) and is_asleep():
            lines.append("wait\t%.6f\t%s" % (elapsed, stack))
    elif now is not None or not is_idle(frame):
        instruction = instruction_of(frame)
        is_native = "CALL" in instruction or (sys.version_info >= (3, 10) and "BINARY" in instruction)
        record("native" if is_native else "run", seconds, frame.f_back if instruction == "RESUME" else frame)

def on_collection(phase, _):
    ident = _thread.get_ident()
    if phase == "start":
        collecting[ident] = thread_time()
    elif ident in collecting:
        seconds = thread_time() - collecting[ident]
        record("gc", seconds, sys._getframe(0))
        counted[ident] = counted.get(ident, 0) + seconds
        del collecting[ident]

def flush():
    with writing:
        count = len(lines)
        with open(os.path.join(HERE, "%d.samples" % os.getpid()), "ab") as out:
            out.write("".join(line + "\n" for line in lines[:count]).encode("utf-8", "replace"))
        del lines[:count]

def watch():
    began = flushed = last = monotonic()
    own = _thread.get_ident()
    while on_collection in gc.callbacks:
        sleep(max(0.001, (last - began) / 5000))
        now = monotonic()
        for ident, frame in sys._current_frames().items():
            if ident != own and ident not in collecting and (frame.f_code.co_filename != __file__ or frame.f_code is hook.__code__):
                sample(ident, frame, now - last)
        frame, last = None, now
        if now - flushed > 0.02:
            flush()
            flushed = now

def start():
    global codes, collecting, counted, lines, main, writing
    main, writing = _thread.get_ident(), _thread.allocate_lock()
    codes, collecting, counted, lines = {}, {}, {main: thread_time()}, ["start\t%.6f\t" % process_time()]
    _thread.start_new_thread(watch, ())

def stop():
    gc.callbacks[:] = [callback for callback in gc.callbacks if callback is not on_collection]
    flush()

${LOAD_HIDDEN_SITECUSTOMIZE}
# The default of 5 ms would favour the places at which a thread gives way by itself.
sys.setswitchinterval(0.0002)
codes, collecting, counted, lines = {}, {}, {}, []
gc.callbacks.append(on_collection)
start()
os.register_at_fork(after_in_child=start)
atexit.register(stop)
# pytest-benchmark pauses any hook that it can see, for just the part that matters.
sys.getprofile = lambda: None
threading.setprofile(hook)
sys.setprofile(hook)
`;

/** What stands for the part of a sample that is not Python code. */
const LEAVES: Record<string, string> = {
  native: "native code",
  gc: "garbage collection",
  wait: "waiting",
  start: "Python's start",
};

export const sampler: Profiler = {
  name: "Pawl's sampler for Python",
  async sample(command, { scratch, env, run }) {
    writeFileSync(join(scratch, "sitecustomize.py"), SAMPLER);
    const hooked = command.replace(/\bPYTHONPATH=/g, (name) => `${name}${shellQuote(scratch)}${delimiter}`);
    await run(hooked, { PYTHONPATH: [scratch, env.PYTHONPATH].filter(Boolean).join(delimiter) });
    return samplesIn(scratch);
  },
  // Most collections start when some hundreds of objects have been made, so each is a sample of where that happens.
  allocations: async (_command, { scratch }) =>
    samplesIn(scratch).flatMap(({ kind, stack }) => (kind === "memory" ? { weight: 1, stack } : [])),
};

function samplesIn(folder: string): Sample[] {
  const files = readdirSync(folder).filter((name) => name.endsWith(".samples"));
  const samples = files.flatMap((name) => readSamples(readFileSync(join(folder, name), "utf8")));
  // pytest-benchmark's own set-up can take far longer than the calls that it times.
  const timed = samples.filter(({ stack }) =>
    stack.some(({ name, file }) => /\brunner$/.test(name) && file?.endsWith("/pytest_benchmark/fixture.py")),
  );
  return timed.length > 0 ? timed : samples;
}

/** Each line describes a function, or is a sample: its kind, its seconds, a stack of `function:line`, and any native callee. */
function readSamples(text: string): Sample[] {
  const functions = new Map<string, Frame>();
  return text.split("\n").flatMap((row): Sample[] => {
    const [kind = "", first = "", second, name = "", file] = row.split("\t");
    if (kind === "code") functions.set(first, { name, file, line: Number(second) });
    if (kind === "code" || second === undefined) return [];
    const frames = second.split(" ").flatMap((entry) => {
      const [id = "", at] = entry.split(":");
      const frame = functions.get(id);
      return frame ? { ...frame, at: Number(at) } : [];
    });
    // What ran before a function returned may be on any of its lines.
    if (kind === "return" && frames[0]) frames[0].at = 0;
    const leaf = name || LEAVES[kind];
    return [
      {
        weight: Number(first),
        stack: leaf ? [{ name: leaf }, ...frames] : frames,
        kind: kind === "gc" ? "memory" : kind === "native" ? kind : undefined,
        isStartup: kind === "start" || frames.some(({ file }) => file?.startsWith("<frozen importlib")),
      },
    ];
  });
}
