(line_comment) @comment
(block_comment) @comment

; Definitions

(package_declaration) @silent
(package_declaration [(identifier) (scoped_identifier)] @name (#set! reaches "onward")) @namespace
[(annotation) (marker_annotation)] @decorator @ignore
[(class_declaration
   name: (_) @name superclass: (_ (_) @base)? interfaces: (_ (type_list (_)* @base))? body: (_) @body)
 (enum_declaration name: (_) @name interfaces: (_ (type_list (_)* @base))? body: (_) @body)
 (record_declaration name: (_) @name interfaces: (_ (type_list (_)* @base))? body: (_) @body)
 (interface_declaration name: (_) @name (extends_interfaces (type_list (_)* @base))? body: (_) @body)] @class
(object_creation_expression type: (_) @base (class_body) @class)
(enum_constant name: (_) @name (#set! type "outer")) @field
(enum_constant body: (_) @class)
[(method_declaration type: (_) @type name: (_) @name body: (_)? @body)
 (constructor_declaration name: (_) @name body: (_) @body)
 (compact_constructor_declaration name: (_) @name body: (_) @body)] @function
(method_declaration (modifiers "private")) @private
(lambda_expression parameters: [(identifier) @binds (inferred_parameters (_)* @binds)]? body: (_) @body) @closure
(return_statement (_) @value) @return
(record_declaration parameters: (_ (formal_parameter type: (_) @type name: (_) @name)* @field))
[(field_declaration type: (_) @type declarator: (_ name: (_) @name value: (_)? @value)+)
 (constant_declaration type: (_) @type declarator: (_ name: (_) @name value: (_)? @value)+)] @field

(import_declaration [(identifier) (scoped_identifier)] @path (asterisk) (#set! name "*")) @import
(import_declaration [(identifier) (scoped_identifier)] @path) @import.last

; Variables

[(block) (for_statement) (catch_clause) (try_with_resources_statement)] @scope
(enhanced_for_statement type: (_) @type name: (_) @name value: (_) @value (#set! step "@each")) @scope @local
(formal_parameter type: (_) @type name: (_) @name dimensions: (_) (#set! wraps "array")) @parameter
(formal_parameter type: (_) @type name: (_) @name) @parameter
(spread_parameter
  [(type_identifier) (generic_type) (scoped_type_identifier) (array_type) (integral_type) (floating_point_type) (boolean_type)] @type
  (variable_declarator name: (_) @name) (#set! wraps "array")) @parameter
(catch_formal_parameter (catch_type . (_) @type) name: (_) @name) @local
(type_parameter (type_identifier) @name (type_bound (_)* @type)?) @generic
[(local_variable_declaration type: (_) @type declarator: (_ name: (_) @name value: (_)? @value)+)
 (resource type: (_) @type name: (_) @name value: (_) @value)
 (instanceof_expression right: (_) @type name: (_) @name)
 (type_pattern . (_) @type (identifier) @name)] @local


; Types

((type_identifier) @identifier (#not-eq? @identifier "var"))
(scoped_type_identifier . (_) @object (type_identifier) @name .) @member
[(integral_type) (floating_point_type) (boolean_type)] @identifier
(array_type element: (_) @inner (#set! type "array")) @instance
[(generic_type . (_) @inner (type_arguments) @generics) (annotated_type (_) @inner .) (wildcard (_) @inner .)] @same

; Expressions

(this) @self
(super) @super
(identifier) @identifier
(method_invocation object: (_)? @object type_arguments: (_)? @generics name: (_) @name) @call
(argument_list) @arguments
(explicit_constructor_invocation constructor: (_) @callee) @call
(object_creation_expression type: (_) @type) @new
(field_access object: (_) @type field: (this)) @instance
(field_access object: (_) @object field: (_) @name) @member
(method_reference . (_) @inner @reference "new") @same
(method_reference . (_) @object (identifier) @name .) @member @reference
(cast_expression type: (_) @type) @instance
(array_creation_expression type: (_) @inner (#set! type "array")) @instance
(array_access array: (_) @inner (#set! step "@index")) @same
(class_literal (_) @inner (#set! type "Class")) @instance
((string_literal) @instance (#set! type "String"))
((character_literal) @instance (#set! type "char"))
((null_literal) @instance (#set! type "null"))
([(decimal_integer_literal) (hex_integer_literal)] @instance (#ends-with? @instance "L" "l") (#set! type "long"))
([(decimal_integer_literal) (hex_integer_literal) (octal_integer_literal) (binary_integer_literal)] @instance (#set! type "int"))
((decimal_floating_point_literal) @instance (#ends-with? @instance "F" "f") (#set! type "float"))
((decimal_floating_point_literal) @instance (#set! type "double"))
([(true) (false) (instanceof_expression) (unary_expression operator: "!")
  (binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"])] @instance (#set! type "boolean"))
(binary_expression left: (_) @inner right: (_) @inner (#set! step "@wider")) @same
[(unary_expression operand: (_) @inner) (update_expression (_) @inner) (assignment_expression left: (_) @inner)] @same
[(parenthesized_expression (_) @inner)
 (ternary_expression consequence: (_) @inner alternative: (_) @inner)] @same
