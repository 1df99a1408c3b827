(comment) @comment
(multiline_comment) @comment

; Definitions

(attribute) @decorator @ignore
[(class_declaration name: (_) @name (inheritance_specifier (_) @base)* body: (_) @body)
 (protocol_declaration name: (_) @name (inheritance_specifier (_) @base)* body: (_) @body)] @class
[(function_declaration name: (_) @name "->" . (_) @type body: (_)? @body)
 (function_declaration name: (_) @name body: (_)? @body)
 (protocol_function_declaration name: (_) @name "->" . (_) @type)
 (protocol_function_declaration name: (_) @name)] @function
(init_declaration body: (_)? @body (#set! name "init")) @function
(deinit_declaration body: (_) @body (#set! name "deinit")) @function
(subscript_declaration (computed_property) @body (#set! name "subscript")) @function
(function_declaration (modifiers (visibility_modifier ["private" "fileprivate"]))) @private
(lambda_literal (statements)? @body (#set! implicit "$0")) @closure
(lambda_literal (statements . (_) @value @return .))
(enum_entry name: (_)+ @name) @field
(typealias_declaration (type_identifier) @name . (_) @type) @typedef
(protocol_property_declaration
  name: (pattern (simple_identifier) @name) (type_annotation (_) @type)) @field

(import_declaration
  ["struct" "class" "enum" "protocol" "func" "typealias"] (identifier) @path) @import.last
(import_declaration (identifier) @path (#set! name "*")) @import

; Variables

[(if_statement) (while_statement) (switch_entry) (catch_block) (do_statement) (computed_property)
 (willset_didset_block)] @scope
(for_statement item: (_) @binds collection: (_) @value (#set! step "@each")) @scope
[(parameter name: (simple_identifier) @name [(user_type) (optional_type) (existential_type) (opaque_type) (array_type) (dictionary_type)]? @type)
 (lambda_parameter name: (simple_identifier) @name [(user_type) (optional_type)]? @type)] @parameter
(type_parameter (type_identifier) @name . (_)? @type) @generic
(property_declaration
  name: (_) @name (type_annotation (_) @type)? [value: (_) computed_value: (_)]? @value) @variable
; The first name of a condition is given its value, and any others are unknown.
[(if_statement bound_identifier: (_)+ @name "=" . (_) @value)
 (guard_statement bound_identifier: (_)+ @name "=" . (_) @value)
 (while_statement bound_identifier: (_)+ @name "=" . (_) @value)] @local
(switch_pattern (pattern !name (pattern bound_identifier: (_) @name)+) @local)
(pattern (pattern bound_identifier: (_) @name) (user_type) @type) @local
(pattern . (simple_identifier) @inner .) @same
(pattern (_)* @name) @pattern

; Types

((type_identifier) @self (#eq? @self "Self"))
(user_type . (type_identifier) @object (type_identifier) @name) @member
(array_type (_) @inner (#set! type "Array")) @instance
(dictionary_type (_)* @inner (#set! type "Dictionary")) @instance
[(user_type . (_) @inner (type_arguments)? @generics) (optional_type wrapped: (_) @inner) (existential_type (_) @inner)
 (opaque_type (_) @inner)] @same

; Expressions

(self_expression) @self
(super_expression) @super
((simple_identifier) @self (#eq? @self "Self"))
((simple_identifier) @pattern (#starts-with? @pattern "$") (#not-eq? @pattern "$0"))
[(simple_identifier) (type_identifier)] @identifier
(call_expression
  . (_) @inner (call_suffix . (value_arguments) @_subscript)
  (#starts-with? @_subscript "[") (#set! step "@index")) @same
(call_expression
  . (navigation_expression target: (_) @callee suffix: (_ suffix: (_) @_name)) (#eq? @_name "init")) @call
(call_expression . [(try_expression expr: (_) @callee) (await_expression expr: (_) @callee) (_) @callee]) @call
(constructor_expression constructed_type: (_) @type) @new
(navigation_expression target: (_) @object suffix: (_ suffix: (_) @name)) @member
(as_expression (as_operator) . (_) @type) @instance
[(call_suffix) (constructor_suffix) (value_arguments)] @arguments
(call_suffix (lambda_literal)* @trailing)
(value_argument name: (_)? @key value: (_) @value) @entry
((integer_literal) @instance (#set! type "Int"))
((real_literal) @instance (#set! type "Double"))
((boolean_literal) @instance (#set! type "Bool"))
((line_string_literal) @instance (#set! type "String"))
[(try_expression (_) @inner .) (await_expression (_) @inner .) (postfix_expression target: (_) @inner)
 (tuple_expression . (_) @inner .) (nil_coalescing_expression (_)* @inner)] @same
(value_argument value: [(simple_identifier) (navigation_expression)] @reference)
