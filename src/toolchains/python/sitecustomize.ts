/** For a sitecustomize.py of Pawl's, which hides any other file of its name. It also takes its own folder off the path. */
export const LOAD_HIDDEN_SITECUSTOMIZE = `
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    pass
finally:
    sys.modules["sitecustomize"] = own
`;
