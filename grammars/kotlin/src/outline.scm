(line_comment) @comment
(multiline_comment) @comment

; Definitions

(package_header (identifier) @name (#set! reaches "onward")) @namespace
(annotation) @decorator @ignore
[(class_declaration
   (type_identifier) @name (delegation_specifier)* @base [(class_body) (enum_class_body)]? @body)
 (object_declaration (type_identifier) @name (delegation_specifier)* @base (class_body)? @body)
 (object_literal (delegation_specifier)* @base (class_body)? @body)] @class
(function_declaration
  receiver: (_)? @owner (simple_identifier) @name (function_value_parameters)
  . [(user_type) (nullable_type)]? @type (function_body)? @body) @function
(function_body . "=" . (_) @value) @return
(jump_expression "return" (_) @value) @return
(secondary_constructor "{"? @body (#set! name "constructor")) @constructor
(anonymous_initializer "{" @body (#set! name "init")) @constructor
(function_declaration (modifiers (visibility_modifier "private"))) @private
(lambda_literal (#set! implicit "it")) @closure
(anonymous_function) @closure
(lambda_literal (statements (_) @value @return .))
(enum_entry . (simple_identifier) @name) @field
(type_alias (type_identifier) @name [(user_type) (nullable_type)] @type) @typedef
(class_parameter (simple_identifier) @name . [(user_type) (nullable_type) (function_type)] @type) @field

(import_header (identifier) @path (wildcard_import) (#set! name "*")) @import
(import_header (identifier) @path (import_alias (_) @alias)?) @import.last

; Variables

[(control_structure_body) (getter) (setter) (function_type)] @scope
(for_statement [(variable_declaration) (multi_variable_declaration)] @binds . (_) @value (#set! step "@each")) @scope
(check_expression . (simple_identifier) @object (user_type) @type) @narrow
(catch_block (simple_identifier) @name . (_) @type) @scope @local
(parameter (simple_identifier) @name . (_) @type) @parameter
(lambda_parameters (variable_declaration (simple_identifier) @name . (_)? @type)* @parameter)
(type_parameter (type_identifier) @name . (_)? @type) @generic
(property_declaration
  (variable_declaration (simple_identifier) @name . (_)? @type) . (_)? @value) @variable
(property_declaration (multi_variable_declaration) @name . (_)? @value) @local
(multi_variable_declaration (_)* @name) @pattern
(variable_declaration (simple_identifier) @inner) @same

; Types

(user_type . (type_identifier) @object (type_identifier) @name) @member
(function_type (function_type_parameters (_)* @inner) (_) @type .) @signature
[(user_type . (_) @inner (type_arguments)? @generics) (type_projection (_) @inner .) (nullable_type . (_) @inner) (parenthesized_type (_) @inner)
 (receiver_type (_) @inner .) (delegation_specifier . (_) @inner) (explicit_delegation . (_) @inner)] @same

; Expressions

(this_expression) @self
(super_expression) @super

[(simple_identifier) (type_identifier)] @identifier
; A lambda after the parentheses belongs to the same call.
(call_expression . (call_expression) @inner (call_suffix . (annotated_lambda) .)) @same
(call_expression . (_) @callee (call_suffix (type_arguments)? @generics)) @call
[(call_suffix) (value_arguments)] @arguments
(call_suffix (type_arguments) @skipped)
(annotated_lambda (lambda_literal) @inner) @same @trailing
(value_argument . (simple_identifier) @key . (_) @value) @entry
(value_argument . (_) @value) @entry
(indexing_expression . (_) @inner (#set! step "@index")) @same
((integer_literal) @instance (#set! type "int"))
((long_literal) @instance (#set! type "long"))
((real_literal) @instance (#set! type "double"))
((boolean_literal) @instance (#set! type "boolean"))
(infix_expression . (_) @object . (simple_identifier) @name) @call
(constructor_invocation (user_type) @type @inner) @new
(constructor_delegation_call ["this" @self "super" @super] @callee) @call
(navigation_expression . (_) @object (navigation_suffix (simple_identifier) @name)) @member
(callable_reference (type_identifier) @object (simple_identifier) @name) @member @reference
(callable_reference (simple_identifier) @inner) @same @reference
(as_expression . (_) (_) @type .) @instance
((string_literal) @instance (#set! type "String"))
[(parenthesized_expression (_) @inner) (postfix_expression . (_) @inner)
 (elvis_expression (_)* @inner)] @same
(directly_assignable_expression . (_) @object (navigation_suffix (simple_identifier) @name)) @member
