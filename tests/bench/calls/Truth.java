// Prints the calls under the current directory as javac binds them, in the form that python/calls.py reads.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.tools.*;

public class Truth extends TreePathScanner<Void, Void> {
  private static final Path ROOT = Path.of("").toAbsolutePath();
  private final JavacTask task;
  private final Trees trees;
  private final Map<Element, String> places = new HashMap<>();
  private final List<Map.Entry<String, Element>> rows = new ArrayList<>();
  private String text;

  private Truth(JavacTask task) {
    this.task = task;
    trees = Trees.instance(task);
  }

  private CompilationUnitTree unit() {
    return getCurrentPath().getCompilationUnit();
  }

  private String place(long offset) {
    Path file = ROOT.relativize(Path.of(unit().getSourceFile().toUri()));
    return file + ":" + unit().getLineMap().getLineNumber(offset);
  }

  private int start(Tree tree) {
    return (int) trees.getSourcePositions().getStartPosition(unit(), tree);
  }

  private int end(Tree tree) {
    return (int) trees.getSourcePositions().getEndPosition(unit(), tree);
  }

  /** A declaration starts at its annotations, so its name is searched for. */
  private void declare(Tree tree, Tree modifiers, Name name) {
    Matcher found = Pattern.compile("\\b" + Pattern.quote(name.toString()) + "\\b").matcher(text);
    int from = Math.max(start(tree), end(modifiers));
    if (end(tree) >= 0 && found.find(from)) {
      places.put(trees.getElement(getCurrentPath()), place(found.start()));
    }
  }

  private void overrides(Element method, TypeElement owner, TypeMirror type) {
    for (TypeMirror base : task.getTypes().directSupertypes(type)) {
      for (Element other : task.getTypes().asElement(base).getEnclosedElements()) {
        if (other instanceof ExecutableElement it
            && task.getElements().overrides((ExecutableElement) method, it, owner)) {
          rows.add(Map.entry("overrides\t" + places.get(method), other));
        }
      }
      overrides(method, owner, base);
    }
  }

  @Override
  public Void visitClass(ClassTree tree, Void unused) {
    declare(tree, tree.getModifiers(), tree.getSimpleName());
    return super.visitClass(tree, unused);
  }

  @Override
  public Void visitMethod(MethodTree tree, Void unused) {
    Element method = trees.getElement(getCurrentPath());
    if (method != null && end(tree) >= 0) {
      TypeElement owner = (TypeElement) method.getEnclosingElement();
      Tree before = tree.getReturnType() == null ? tree.getModifiers() : tree.getReturnType();
      declare(tree, before, tree.getReturnType() == null ? owner.getSimpleName() : tree.getName());
      overrides(method, owner, owner.asType());
    }
    return super.visitMethod(tree, unused);
  }

  private void call(int offset, Element target) {
    if (target != null && offset >= 0) {
      rows.add(Map.entry("call\t" + place(offset), target));
      if (target.getKind() == ElementKind.CONSTRUCTOR) {
        rows.add(Map.entry("may\t" + place(offset), target.getEnclosingElement()));
      }
    }
  }

  @Override
  public Void visitMethodInvocation(MethodInvocationTree tree, Void unused) {
    call(end(tree.getMethodSelect()) - 1, trees.getElement(getCurrentPath()));
    return super.visitMethodInvocation(tree, unused);
  }

  @Override
  public Void visitNewClass(NewClassTree tree, Void unused) {
    // An enum's constant makes an instance without writing a call.
    if (text.startsWith("new", Math.max(start(tree), 0)) || tree.getEnclosingExpression() != null) {
      call(start(tree.getIdentifier()), trees.getElement(getCurrentPath()));
      if (tree.getClassBody() != null) {
        System.out.println("value\t" + place(start(tree.getIdentifier())) + "\t");
      }
    }
    return super.visitNewClass(tree, unused);
  }

  public static void main(String[] arguments) throws IOException {
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    List<Path> files = Files.walk(ROOT).filter(it -> it.toString().endsWith(".java") && !it.endsWith("module-info.java")).toList();
    var sources = compiler.getStandardFileManager(null, null, null).getJavaFileObjectsFromPaths(files);
    JavacTask task = (JavacTask) compiler.getTask(null, null, it -> {}, List.of("-proc:none"), null, sources);
    Iterable<? extends CompilationUnitTree> units = task.parse();
    task.analyze();
    Truth truth = new Truth(task);
    for (CompilationUnitTree unit : units) {
      truth.text = unit.getSourceFile().getCharContent(true).toString();
      truth.scan(unit, null);
    }
    files.forEach(it -> System.out.println("file\t" + ROOT.relativize(it) + "\t"));
    for (var row : truth.rows) {
      String[] parts = row.getKey().split("\t");
      String target = truth.places.getOrDefault(row.getValue(), "outside:" + row.getValue().hashCode());
      boolean isOverride = parts[0].equals("overrides");
      System.out.println(isOverride ? "override\t" + target + "\t" + parts[1] : row.getKey() + "\t" + target);
    }
  }
}
