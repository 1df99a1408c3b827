// Prints each symbol of the module in the current directory with its uses, as go/types sees them.
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// isLocal reports whether only one function can name the object.
func isLocal(object types.Object) bool {
	if object.Pkg() == nil || !object.Pos().IsValid() {
		return true
	}
	return object.Parent() != nil && object.Parent() != object.Pkg().Scope()
}

func main() {
	root, positions := must(os.Getwd()), token.NewFileSet()
	place := func(at token.Pos) string {
		position := positions.Position(at)
		return fmt.Sprintf("%s:%d", must(filepath.Rel(root, position.Filename)), position.Line)
	}
	uses, read := map[string][]string{}, []string{}
	config := types.Config{Importer: importer.ForCompiler(positions, "source", nil)}
	listing := must(exec.Command("go", "list", "-f", `{{.Dir}} {{join .GoFiles " "}}`, "./...").Output())
	for _, line := range strings.Split(strings.TrimSpace(string(listing)), "\n") {
		words, files := strings.Fields(line), []*ast.File{}
		for _, name := range words[1:] {
			path := filepath.Join(words[0], name)
			files = append(files, must(parser.ParseFile(positions, path, nil, 0)))
			read = append(read, must(filepath.Rel(root, path)))
		}
		info := types.Info{Uses: map[*ast.Ident]types.Object{}}
		must(config.Check(words[0], positions, files, &info))
		for name, object := range info.Uses {
			if !isLocal(object) && !strings.HasPrefix(place(object.Pos()), "..") {
				symbol := place(object.Pos()) + ":" + object.Name()
				uses[symbol] = append(uses[symbol], place(name.Pos()))
			}
		}
	}
	must(os.Stdout.Write(must(json.Marshal(map[string]any{"files": read, "uses": uses}))))
}
