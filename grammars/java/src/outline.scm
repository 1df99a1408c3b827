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
(enum_constant name: (_) @name) @field
(enum_constant body: (_) @class)
[(method_declaration type: (_) @type name: (_) @name body: (_)? @body)
 (constructor_declaration name: (_) @name body: (_) @body)
 (compact_constructor_declaration name: (_) @name body: (_) @body)] @function
(method_declaration (modifiers "private")) @private
(lambda_expression parameters: [(identifier) (inferred_parameters)]? @binds) @closure
(record_declaration parameters: (_ (formal_parameter type: (_) @type name: (_) @name)* @field))
[(field_declaration type: (_) @type declarator: (_ name: (_) @name value: (_)? @value)+)
 (constant_declaration type: (_) @type declarator: (_ name: (_) @name value: (_)? @value)+)] @field

(import_declaration [(identifier) (scoped_identifier)] @path (asterisk) (#set! name "*")) @import
(import_declaration [(identifier) (scoped_identifier)] @path) @import.last

; Variables

[(block) (for_statement) (catch_clause) (try_with_resources_statement)] @scope
(enhanced_for_statement type: (_) @type name: (_) @name) @scope @local
(formal_parameter type: (_) @type name: (_) @name) @parameter
(spread_parameter (variable_declarator name: (_) @name)) @parameter
(catch_formal_parameter (catch_type . (_) @type) name: (_) @name) @parameter
(type_parameter (type_identifier) @name (type_bound (_)* @type)?) @generic
[(local_variable_declaration type: (_) @type declarator: (_ name: (_) @name value: (_)? @value)+)
 (resource type: (_) @type name: (_) @name value: (_) @value)
 (instanceof_expression right: (_) @type name: (_) @name)
 (type_pattern . (_) @type (identifier) @name)] @local
(inferred_parameters (_)* @name) @pattern

; Types

((type_identifier) @identifier (#not-eq? @identifier "var"))
(scoped_type_identifier . (_) @object (type_identifier) @name .) @member
(generic_type
  (type_identifier) @_wrapper (type_arguments . (_) @inner)
  (#eq? @_wrapper "Optional")) @same
[(generic_type . (_) @inner) (annotated_type (_) @inner .) (wildcard (_) @inner .)] @same

; Expressions

(this) @self
(super) @super
(identifier) @identifier
(method_invocation object: (_)? @object name: (_) @name) @call
(explicit_constructor_invocation constructor: (_) @callee) @call
(object_creation_expression type: (_) @type) @new
(field_access object: (_) @object field: (_) @name) @member
(method_reference . (_) @inner @reference "new") @same
(method_reference . (_) @object (identifier) @name .) @member @reference
(cast_expression type: (_) @type) @instance
((string_literal) @instance (#set! type "String"))
[(parenthesized_expression (_) @inner)
 (ternary_expression consequence: (_) @inner alternative: (_) @inner)] @same
