(comment) @comment

(function_definition name: (_) @name body: (_) @body) @function

(command name: (_) @_name argument: (_) @hook (#any-of? @_name "source" ".")) @pattern
(command name: (_) @_name argument: (word) @reference (#eq? @_name "trap")) @pattern
; The shell's own commands are left out, as other languages' keywords are.
(command
  name: (_) @_name
  (#any-of? @_name ":" "break" "cd" "continue" "echo" "eval" "exec" "exit" "false" "printf" "read" "return" "set"
    "shift" "test" "true" "wait")) @pattern
(command name: (command_name (word) @callee @identifier)) @call
(command argument: (word) @identifier @reference (#not-starts-with? @reference "-") (#contains? @reference "_"))
(command name: (_) @_name argument: (word) @identifier (#eq? @_name "trap"))
