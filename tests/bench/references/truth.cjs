// Prints each symbol under the current directory with its uses, as tsc sees them.
const path = require("node:path");
const process = require("node:process");
const ts = require("typescript");

const root = process.cwd();
const files = ts.sys.readDirectory(root, [".ts"]);
const options = { target: ts.ScriptTarget.ESNext, moduleResolution: ts.ModuleResolutionKind.Node10, strict: true };
const program = ts.createProgram(files, options);
const checker = program.getTypeChecker();

/** @param {import("typescript").Node} node */
function place(node) {
  const file = node.getSourceFile();
  return `${path.relative(root, file.fileName)}:${file.getLineAndCharacterOfPosition(node.getStart()).line + 1}`;
}

/**
 * Whether it is declared at the top of a module, or in a type that is.
 * @param {import("typescript").Declaration} declaration
 */
function isGlobal(declaration) {
  const { parent } = declaration;
  if (ts.isParameterPropertyDeclaration(declaration, parent)) return true;
  if (ts.isVariableDeclaration(declaration)) return ts.isSourceFile(parent.parent.parent);
  if (ts.isTypeParameterDeclaration(declaration) || ts.isSourceFile(declaration)) return false;
  const isType = ts.isClassDeclaration(parent) || ts.isInterfaceDeclaration(parent) || ts.isEnumDeclaration(parent);
  return ts.isSourceFile(isType ? parent.parent : parent);
}

/**
 * The key of a literal or of a pattern also means the member of that name in its type.
 * @param {import("typescript").Identifier} name
 */
function symbolsAt(name) {
  const { parent } = name;
  const found = [checker.getSymbolAtLocation(name)];
  if (ts.isShorthandPropertyAssignment(parent)) found.push(checker.getShorthandAssignmentValueSymbol(parent));
  if (ts.isObjectLiteralExpression(parent.parent) && parent.name === name) {
    found.push(checker.getContextualType(parent.parent)?.getNonNullableType().getProperty(name.text));
  }
  if (ts.isBindingElement(parent) && !parent.propertyName && parent.name === name) {
    found.push(checker.getTypeAtLocation(parent.parent).getProperty(name.text));
  }
  const targets = found.filter(Boolean).map((it) =>
    it.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(it) : it
  );
  return targets.flatMap((it) => checker.getRootSymbols(it));
}

/** @type {Record<string, string[]>} */
const uses = {};
/** @param {import("typescript").Node} node */
function visit(node) {
  for (const { declarations = [] } of ts.isIdentifier(node) ? symbolsAt(node) : []) {
    // Of a function's overloads, the one with the body is its definition.
    const declaration = declarations.find((it) => it.body) ?? declarations[0];
    if (!declaration?.name || !isGlobal(declaration) || declarations.some((it) => it.name === node)) continue;
    const symbol = `${place(declaration.name)}:${declaration.name.getText()}`;
    if (!symbol.startsWith("..")) (uses[symbol] ??= []).push(place(node));
  }
  ts.forEachChild(node, visit);
}
files.forEach((it) => visit(program.getSourceFile(it)));
console.log(JSON.stringify({ files: files.map((it) => path.relative(root, it)), uses }));
