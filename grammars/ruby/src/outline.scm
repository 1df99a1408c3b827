(comment) @comment

; Imports

(call
  !receiver method: (_) @_loader @spent arguments: (_ . (string . (string_content) .) @path .)
  (#any-of? @_loader "require" "load")) @import @pattern
(call
  !receiver method: (_) @_loader @spent arguments: (_ . (string . (string_content) .) @path .)
  (#eq? @_loader "require_relative")) @import.file @pattern

; Definitions

[(class name: (_) @name superclass: (_ (_) @base)? body: (_)? @body)
 (module name: (_) @name body: (_)? @body)] @class
(call
  !receiver method: (_) @_name @spent arguments: (_ [(constant) (scope_resolution)]+ @base)
  (#any-of? @_name "include" "extend" "prepend")) @extends @pattern
[(method name: (_) @name body: (_)? @body) (singleton_method name: (_) @name body: (_)? @body)] @function
(lambda body: (_) @body) @closure
[(block) (do_block)] @closure @trailing
(return (argument_list . (_) @value .)) @return
(method body: (body_statement [(call) (self) (instance_variable)] @value @return .))
[(alias (_)* @spent) (undef (_)* @spent) (setter name: (_) @spent)]

; Variables

[(method_parameters (identifier)* @name @parameter) (block_parameters (identifier)* @name @parameter)
 (lambda_parameters (identifier)* @name @parameter)]
[(destructured_parameter (identifier)* @name) (optional_parameter name: (_) @name) (keyword_parameter name: (_) @name)
 (splat_parameter name: (_) @name) (hash_splat_parameter name: (_) @name)
 (block_parameter name: (_) @name)] @parameter
[(exception_variable (identifier) @name) (for pattern: (_) @name)] @local
(assignment left: (constant) @name right: (_) @value) @variable
[(assignment left: (instance_variable) @name right: (_) @value)
 (operator_assignment left: (instance_variable) @name operator: "||=" right: (_) @value)] @update
[(assignment left: [(identifier) (left_assignment_list)] @name right: (_) @value)
 (operator_assignment left: (identifier) @name operator: "||=" right: (_) @value)] @local
(left_assignment_list (identifier)* @name) @pattern

; Expressions

(self) @self
(constant) @identifier
; A name that is not a local is a call.
(identifier) @identifier.call
(instance_variable) @member
(assignment left: (call receiver: (_) @object method: (_) @name) @call (#set! suffix "="))
(call method: (super) @inner) @same
((super) @call (#set! calls "overridden"))
(call receiver: [(constant) (scope_resolution) (self)] @type method: (_) @_name @spent (#eq? @_name "new")) @new
(call !receiver method: (_) @self @type @spent (#eq? @type "new")) @new
(call receiver: (_) @inner method: (_) @_name @spent (#eq? @_name "class")) @same
(call receiver: (_)? @object method: (_) @name) @call
(scope_resolution scope: (_) @object name: (_) @name) @member
[(scope_resolution name: (_) @inner) (parenthesized_statements (_) @inner .)
 (binary left: (_) @inner operator: "||" right: (_) @inner)] @same
((string) @instance (#set! type "String"))
(argument_list) @arguments
(element_reference object: (_) @inner (#set! step "@index")) @same
((array) @literal (#set! type "Array"))
((hash) @instance (#set! type "Hash"))
