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
         [(slice_type) (array_type) (map_type) (channel_type) (function_type)] @base
         (_)]) @class
(type_alias name: (_) @name type: (_) @type) @typedef
(field_declaration name: (_)+ @name type: (_) @type) @field
; An embedded type is also a field of its own name.
(field_declaration
  !name
  type: [(type_identifier) @name (qualified_type name: (_) @name) (generic_type type: (type_identifier) @name)] @type) @field

; Variables

(type_switch_statement alias: (expression_list (_) @alias)? value: (_) @object) @scope
[(type_case . type: (_) @type . (statement_list)) (type_case) (default_case)] @scope @case
[(block) (if_statement) (for_statement) (expression_switch_statement) (expression_case)
 (communication_case) (function_type)] @scope
[(function_declaration result: (parameter_list (parameter_declaration name: (_)* @name type: (_) @type)* @local))
 (method_declaration result: (parameter_list (parameter_declaration name: (_)* @name type: (_) @type)* @local))
 (method_elem result: (parameter_list (parameter_declaration name: (_)* @name type: (_) @type)* @local))
 (func_literal result: (parameter_list (parameter_declaration name: (_)* @name type: (_) @type)* @local))]
(method_declaration
  receiver: (parameter_list
    (parameter_declaration
      type: [(generic_type type_arguments: (_ (_ (type_identifier) @name)+) @generic)
             (pointer_type (generic_type type_arguments: (_ (_ (type_identifier) @name)+) @generic))])))
(method_declaration receiver: (parameter_list (parameter_declaration name: (_)? @name) @receiver))
(parameter_declaration name: (_)* @name type: (_) @type) @parameter
(variadic_parameter_declaration name: (_)? @name type: (_) @type (#set! wraps "slice")) @parameter
(type_parameter_declaration name: (_)+ @name type: (_ . (_) @type .)?) @generic
(var_spec
  name: (identifier)+ @name type: (_)? @type value: (expression_list (_)* @value)?
  (#set! values "several")) @variable
(const_spec name: (identifier)+ @name type: (_)? @type) @variable
(short_var_declaration
  left: (expression_list (_)* @name) right: (expression_list (_)* @value)
  (#set! values "several")) @local
(assignment_statement
  left: (expression_list (identifier)+ @name .) operator: "="
  right: (expression_list (_)* @value) (#set! values "several")) @update
(assignment_statement
  left: (expression_list . (index_expression operand: (_) @object index: (_) @key) .) operator: "="
  right: (expression_list . (_) @value .)) @store
(assignment_statement left: (expression_list (_)* @spent))
(range_clause left: (_) @name right: (_) @value) @local
(range_clause left: (expression_list (_)* @name) @pattern (#set! step "@range"))
(receive_statement left: (expression_list (_)* @name) right: (_) @value (#set! values "several")) @local
(return_statement (expression_list . (_) @value .)) @return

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
  (generic_type type: (_) @inner type_arguments: (_) @generics)
 (type_elem . (_) @inner .)
 (parameter_declaration type: (_) @inner)
 (parameter_list . (parameter_declaration) @inner .)] @same
(parameter_list (_)* @inner (#set! type "tuple")) @instance
([(slice_type element: (_) @inner) (array_type element: (_) @inner)
  (implicit_length_array_type element: (_) @inner)] @instance (#set! type "slice"))
(map_type key: (_) @inner value: (_) @inner (#set! type "map")) @instance
((interface_type (method_elem)) @instance (#set! type "interface"))
(channel_type value: (_) @inner (#set! type "chan")) @instance
(function_type parameters: (_ (_)* @inner) result: (_)? @type) @signature

; Expressions

(call_expression
  function: (identifier) @_name arguments: (argument_list . (_) @type)
  (#any-of? @_name "new" "make")) @instance
(call_expression
  function: [(index_expression operand: (_) @callee) (_) @callee] type_arguments: (_)? @generics) @call
(argument_list) @arguments
(variadic_argument (_) @inner (#set! step "@spread")) @same
(index_expression operand: (_) @inner index: (_) @key (#set! step "@index")) @same
(unary_expression operator: "<-" operand: (_) @inner (#set! step "@each")) @same
[(slice_expression operand: (_) @inner) (literal_element (_) @inner)] @same
([(interpreted_string_literal) (raw_string_literal)] @instance (#set! type "string"))
(composite_literal
  type: [(slice_type element: (function_type)) (map_type value: [(function_type) (type_identifier)])] @type
  body: (_) @body) @literal
(keyed_element key: (_) @key value: (_) @value (#set! key "computed")) @entry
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
