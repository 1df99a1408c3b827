(comment) @comment

; Definitions

[(type_declaration . (_) .) (var_declaration . (var_spec) .) (const_declaration . (_) .)] @wrapper
(function_declaration name: (_) @name result: (_)? @type body: (_)? @body) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name result: (_)? @type body: (_)? @body) @function
(method_elem name: (_) @name result: (_)? @type) @function
(func_literal result: (_)? @type body: (_) @body) @closure
(type_spec
  name: (_) @name
  type: [(struct_type (field_declaration_list (field_declaration !name type: (_) @base)*))
         (interface_type (type_elem . (_) @base .)*)
         (_)]) @class
(type_alias name: (_) @name type: (_) @type) @typedef
(field_declaration name: (_)+ @name type: (_) @type) @field
; An embedded type is also a field of its own name.
(field_declaration
  !name
  type: [(type_identifier) @name (qualified_type name: (_) @name) (generic_type type: (type_identifier) @name)] @type) @field

; Variables

[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (communication_case) (function_type)] @scope
(method_declaration receiver: (parameter_list (parameter_declaration name: (_) @name) @receiver))
(parameter_declaration name: (_)+ @name type: (_) @type) @parameter
(variadic_parameter_declaration name: (_) @name) @parameter
(type_parameter_declaration name: (_)+ @name type: (_ . (_) @type .)?) @generic
(var_spec
  name: (identifier)+ @name type: (_)? @type value: (expression_list (_)* @value)?) @variable
(const_spec name: (identifier)+ @name type: (_)? @type) @variable
(short_var_declaration
  left: (expression_list (_)* @name) right: (expression_list (_)* @value)) @local
(assignment_statement
  left: (expression_list (identifier)+ @name .) operator: "="
  right: (expression_list (_)* @value)) @update
(assignment_statement left: (expression_list (_)* @spent))
[(range_clause left: (expression_list (_)* @name))
 (receive_statement left: (expression_list (_)* @name))] @local
(type_switch_statement alias: (expression_list (_) @name)) @local

; Imports

(package_clause) @silent
(import_spec name: (dot) path: (_) @path (#set! name "*")) @import
(import_spec name: (blank_identifier) path: (_) @path) @import
(import_spec name: (_)? @alias path: (_) @path (#set! alias "package")) @import

; Types

[(type_identifier) (package_identifier) (field_identifier) (identifier)] @identifier
(qualified_type package: (_) @object name: (_) @name) @member
[(pointer_type (_) @inner)
 (parenthesized_type (_) @inner)
 (generic_type type: (_) @inner)
 (parameter_list . (parameter_declaration type: (_) @inner))] @same

; Expressions

(call_expression
  function: (identifier) @_name arguments: (argument_list . (_) @type)
  (#eq? @_name "new")) @instance
(call_expression function: [(index_expression operand: (_) @callee) (_) @callee]) @call
(type_conversion_expression type: (generic_type) @type) @new
(selector_expression operand: (_) @object field: (_) @name) @member
[(composite_literal type: (_) @type)
 (type_assertion_expression type: (_) @type)
 (type_conversion_expression type: (_) @type)] @instance
[(parenthesized_expression (_) @inner) (unary_expression operator: ["&" "*"] operand: (_) @inner)] @same

[(argument_list [(identifier) (selector_expression)]* @reference)
 (expression_list [(identifier) (selector_expression)]* @reference)
 (keyed_element value: (literal_element (_) @reference))
 (literal_value (literal_element (_) @reference)*)]

; The fields that a literal names. The type of an inner literal may be left out.
(composite_literal
  type: [(type_identifier) (qualified_type) (generic_type) (struct_type)] @type
  body: (literal_value (keyed_element . (literal_element (identifier) @key))+)) @keys
(composite_literal
  type: [(slice_type element: (_) @type) (array_type element: (_) @type)]
  body: (literal_value (literal_element (literal_value (keyed_element . (literal_element (identifier) @key))+))+)) @keys
(literal_element (literal_value (keyed_element . (literal_element (identifier) @key))+)) @keys
