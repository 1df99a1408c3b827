(comment) @comment

; Definitions

(function_statement (function_name) @name "{" @body) @function
(class_statement (simple_name) @name (simple_name)* @base) @class
(class_method_definition (type_literal)? @type (simple_name) @name "{" @body) @function
(class_property_definition (type_literal) @type (variable) @name) @field
(script_block_expression) @closure

; Imports

(command
  (command_invokation_operator) @_operator command_name: (_) @path
  (#eq? @_operator ".") (#set! path "literal") (#set! prefix "$PSScriptRoot")) @import.file
(command
  command_name: (_) @_command
  command_elements: (_ [(generic_token) (array_literal_expression)] @path)
  (#any-case-of? @_command "Import-Module") (#set! path "literal") (#set! prefix "$PSScriptRoot")) @import @pattern
(command
  command_name: (_) @_command
  command_elements: (_ (generic_token) [(generic_token) (array_literal_expression)] @path)
  (#any-case-of? @_command "using") (#set! path "literal")) @import @pattern

; Variables

(script_parameter (attribute_list (attribute (type_literal) @type))? (variable) @name) @parameter
(class_method_parameter (type_literal)? @type (variable) @name) @parameter
(foreach_statement (variable) @name) @local
(assignment_expression (left_assignment_expression) @name value: (_) @value) @local

; Expressions. Each is wrapped in a chain of nodes, one for each level of precedence.

((variable) @self (#any-case-of? @self "$this"))
[(variable) (command_name) (type_name) (simple_name)] @identifier
[(pipeline . (_) @inner .) (pipeline_chain . (_) @inner .) (left_assignment_expression (_) @inner)
 (logical_expression . (_) @inner .) (bitwise_expression . (_) @inner .)
 (comparison_expression . (_) @inner .) (additive_expression . (_) @inner .)
 (multiplicative_expression . (_) @inner .) (format_expression . (_) @inner .)
 (range_expression . (_) @inner .) (array_literal_expression . (_) @inner .)
 (unary_expression . (_) @inner .) (parenthesized_expression (_) @inner)
 (type_literal (_) @inner) (type_spec . (type_name) @inner .) (member_name (_) @inner)] @same
(command command_name: (command_name) @name) @call
(command (command_invokation_operator "&") command_name: (command_name_expr (_) @callee)) @call
(invokation_expression . (type_literal) @type (member_name) @_name (#any-case-of? @_name "new")) @new
(invokation_expression . (_) @object (member_name (simple_name) @name)) @call
(member_access . (_) @object (member_name (simple_name) @name)) @member
