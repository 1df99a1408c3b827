// Prints the calls of the module in the current directory, in the form that python/calls.py reads.
// go/types gives the calls that are bound statically, and VTA the targets of the others.
package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/tools/go/callgraph/cha"
	"golang.org/x/tools/go/callgraph/vta"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa/ssautil"
	"golang.org/x/tools/go/types/typeutil"
)

func main() {
	root, _ := os.Getwd()
	files := token.NewFileSet()
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Fset: files}, "./...")
	if err != nil {
		log.Fatal(err)
	}
	path := func(at token.Pos) string {
		relative, _ := filepath.Rel(root, files.Position(at).Filename)
		return relative
	}
	place := func(at token.Pos) string { return fmt.Sprintf("%s:%d", path(at), files.Position(at).Line) }

	for _, unit := range loaded {
		for _, file := range unit.Syntax {
			fmt.Printf("file\t%s\t\n", path(file.Pos()))
			ast.Inspect(file, func(node ast.Node) bool {
				if call, ok := node.(*ast.CallExpr); ok {
					if callee, ok := typeutil.Callee(unit.TypesInfo, call).(*types.Func); ok {
						fmt.Printf("call\t%s\t%s\n", place(call.Lparen), place(callee.Pos()))
					} else if unit.TypesInfo.Types[call.Fun].IsType() {
						fmt.Printf("value\t%s\t\n", place(call.Lparen))
					}
				}
				return true
			})
		}
	}

	program, _ := ssautil.Packages(loaded, 0)
	program.Build()
	byClass := cha.CallGraph(program)
	for _, node := range vta.CallGraph(ssautil.AllFunctions(program), byClass).Nodes {
		for _, edge := range node.Out {
			if edge.Site != nil && edge.Site.Common().Pos().IsValid() && edge.Callee.Func.Pos().IsValid() {
				fmt.Printf("may\t%s\t%s\n", place(edge.Site.Common().Pos()), place(edge.Callee.Func.Pos()))
			}
		}
	}
	for _, node := range byClass.Nodes {
		for _, edge := range node.Out {
			if edge.Site != nil && edge.Site.Common().IsInvoke() && edge.Callee.Func.Pos().IsValid() {
				fmt.Printf("override\t%s\t%s\n", place(edge.Site.Common().Method.Pos()), place(edge.Callee.Func.Pos()))
			}
		}
	}
}
