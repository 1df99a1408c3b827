(comment) @comment

; Imports

(variable_declaration
  (assignment_statement
    (variable_list . (identifier) @alias .)
    (expression_list
      . [(function_call name: (_) @_loader arguments: (_ . (string) @path .))
         (dot_index_expression
           table: (function_call name: (_) @_loader arguments: (_ . (string) @path .))
           field: (_) @name)] @ignore .)) @import
  (#eq? @_loader "require") (#set! path "dotted"))
(function_call
  name: (_) @_loader arguments: (_ . (string) @path .)
  (#eq? @_loader "require") (#set! path "dotted")) @import @pattern
(function_call
  name: (_) @_loader arguments: (_ . (string) @path .)
  (#eq? @_loader "dofile")) @import @pattern
(chunk (return_statement (expression_list . (_) @value .) (#set! name "default")) @export)

; Definitions

(function_declaration name: (_) @name body: (_)? @body) @function
(function_declaration "local") @private
(function_definition body: (_)? @body) @closure
; A table at the top of a file may be given methods, and so may any that starts with one.
([(chunk (variable_declaration (assignment_statement (expression_list . (table_constructor) @_table @class @body .)))*)
 (chunk (assignment_statement (expression_list . (table_constructor) @_table @class @body .))*)]
  (#eq? @_table "{}"))
(table_constructor (field name: (identifier) value: (function_definition))) @body @class
(field name: (identifier) @name value: (function_definition) @value) @field
(return_statement (expression_list . (_) @value)) @return

; Variables

[(do_statement) (while_statement) (repeat_statement)] @scope
(for_statement
  clause: [(for_generic_clause (variable_list (_)* @binds)) (for_numeric_clause name: (_) @binds)]) @scope
(parameters (identifier)* @name @parameter)
(variable_declaration) @wrapper @private
(variable_declaration
  (assignment_statement (variable_list (identifier)* @name) (expression_list (_)* @value)) @variable)
(variable_declaration (variable_list (identifier)* @name)) @variable
(chunk (assignment_statement (variable_list (_)* @name) (expression_list (_)* @value))* @variable)
(assignment_statement (variable_list (_)* @name) (expression_list (_)* @value)) @update

; Expressions

((identifier) @self (#eq? @self "self"))
(identifier) @identifier
(function_call
  name: (_) @_name arguments: (_ . (_) . (identifier) @type .)
  (#eq? @_name "setmetatable")) @instance
(function_call name: (_) @callee) @call
(arguments) @arguments
(bracket_index_expression table: (_) @inner field: (_) @key (#set! step "@index")) @same
((table_constructor) @literal (#set! type "table"))
(field name: (_)? @key value: (_) @value) @entry
[(dot_index_expression table: (_) @object field: (_) @name)
 (method_index_expression table: (_) @object method: (_) @name)] @member
[(parenthesized_expression (_) @inner)
 (binary_expression left: (_) @inner operator: "or" right: (_) @inner)] @same
((string) @instance (#set! type "string"))

[(arguments [(identifier) (dot_index_expression)]* @reference)
 (expression_list [(identifier) (dot_index_expression)]* @reference)
 (field value: [(identifier) (dot_index_expression)] @reference)]
