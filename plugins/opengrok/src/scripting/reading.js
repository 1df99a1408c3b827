// The functions that read one file or directory, and those that ask about the server.

/** The most entries that the history tool returns in one call. */
const COMMITS_A_PAGE = 50;

/** @type {(project: string, path: string, given?: Json) => Json} */
function getFileContent(project, path, given) {
  const file = place(project, path);
  const { startLine, endLine, expandFunction = true } = options(given, "startLine endLine expandFunction");
  const range = { start_line: lineNumber(startLine), end_line: lineNumber(endLine) };
  return tools.opengrok_get_file_content({ ...file, ...range, expand_function: Boolean(expandFunction) });
}

/** @type {(project: string, path?: string, given?: Json) => Json} */
function browseDir(project, path = "", given) {
  const paging = options(given, "cursor limit");
  return paged(tools.opengrok_browse_directory({ ...place(project, "/"), path }), "entries", 50, paging);
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function getFileSymbols(project, path, given) {
  const [file, paging] = [place(project, path), options(given, "cursor limit")];
  const symbols = tools.opengrok_get_file_symbols(file).symbols.map((/** @type {Json} */ it) => {
    const { name: symbol, type, signature, namespace, line, endLine: lineEnd } = it;
    return { symbol, type, signature, namespace, line, lineStart: line, lineEnd };
  });
  return paged({ ...echoed(file), symbols }, "symbols", 50, paging);
}

/** @type {(file: {project: string, path: string}) => Json} */
function echoed({ project, path }) {
  return { project, path: path.replace(/^\/+/, "") };
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function getFileOverview(project, path, given) {
  const file = place(project, path);
  return tools.opengrok_get_file_overview({
    ...file,
    include_imports: Boolean(options(given, "includeImports").includeImports),
  });
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function getGuidanceForPath(project, path, given) {
  const [file, o] = [place(project, path), options(given, "maxFiles maxBytesPerFile maxTotalBytes guidanceRoot")];
  return tools.opengrok_get_guidance_for_path({
    ...file,
    max_files: size(o.maxFiles, 8),
    max_bytes_per_file: size(o.maxBytesPerFile, 4096, RESULT_BYTES),
    max_total_bytes: size(o.maxTotalBytes, 16384, RESULT_BYTES),
    guidance_root: o.guidanceRoot,
  });
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function getFileHistory(project, path, given) {
  const [file, o] = [place(project, path), options(given, "maxEntries cursor")];
  const count = size(o.maxEntries, 10);
  const page = (/** @type {string} */ cursor, /** @type {number} */ left) =>
    tools.opengrok_get_file_history({ ...file, cursor, max_entries: Math.min(left, COMMITS_A_PAGE) });
  const first = page(o.cursor, count);
  return first.cursorExpired ? expired() : { ...echoed(file), ...gathered(first, "entries", count, page) };
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function getFileHistoryWithFiles(project, path, given) {
  const [file, o] = [place(project, path), options(given, "maxEntries")];
  return tools.opengrok_get_file_history_with_files({ ...file, max_entries: size(o.maxEntries, 20, 100) });
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function getFileAnnotate(project, path, given) {
  const [file, o] = [place(project, path), options(given, "revision startLine endLine includeContent")];
  const range = { start_line: lineNumber(o.startLine), end_line: lineNumber(o.endLine) };
  const annotated = tools.opengrok_get_file_annotate({ ...file, ...range, revision: o.revision });
  if (o.includeContent === false) annotated.lines.forEach((/** @type {Json} */ line) => delete line.content);
  return annotated;
}

/** @type {(project: string, path: string, rev1: string, rev2: string, given?: Json) => Json} */
function getFileDiff(project, path, rev1, rev2, given) {
  const [file, o] = [place(project, path), options(given, "cursor limit includeHunks")];
  const { notice: _hint, ...diff } = tools.opengrok_get_file_diff({
    ...file,
    rev1: text(rev1, "rev1"),
    rev2: text(rev2, "rev2"),
  });
  const page = paged({ ...diff, _hint }, "hunks", 20, o);
  return o.includeHunks === false ? { ...page, hunks: undefined } : page;
}

/** @type {(project: string, path: string, given?: Json) => Json} */
function dependencyMap(project, path, given) {
  const [file, o] = [place(project, path), options(given, "direction depth")];
  return tools.opengrok_dependency_map({ ...file, direction: o.direction, depth: size(o.depth, 2, 3) });
}

/** @type {(path: string) => Json} */
function getCompileInfo(path) {
  const info = tools.opengrok_get_compile_info({ path: text(path, "path") });
  return info.notice ? null : info;
}

function indexHealth() {
  return tools.opengrok_index_health();
}
