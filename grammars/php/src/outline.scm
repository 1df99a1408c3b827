(comment) @comment

; Definitions

(namespace_definition name: (_)? @name body: (_)) @namespace
(namespace_definition name: (_) @name (#set! reaches "onward")) @namespace
(attribute_list) @decorator @ignore
[(class_declaration
   name: (_) @name (base_clause (_)* @base)? (class_interface_clause (_)* @base)? body: (_) @body)
 (anonymous_class (base_clause (_)* @base)? (class_interface_clause (_)* @base)? body: (_) @body)
 (interface_declaration name: (_) @name (base_clause (_)* @base)? body: (_) @body)
 (enum_declaration name: (_) @name (class_interface_clause (_)* @base)? body: (_) @body)
 (trait_declaration name: (_) @name body: (_) @body)] @class
(use_declaration [(name) (qualified_name)]* @base) @extends
[(function_definition name: (_) @name return_type: (_)? @type body: (_) @body)
 (method_declaration name: (_) @name return_type: (_)? @type body: (_)? @body)] @function
[(anonymous_function return_type: (_)? @type body: (_) @body)
 (arrow_function return_type: (_)? @type body: (_) @body)] @closure
(const_element . (name) @name) @variable
(enum_case name: (_) @name) @field
(property_declaration type: (_)? @type (property_element name: (_) @name)+) @field
(return_statement (_) @value) @return

; Imports

(namespace_use_declaration (namespace_name) @path body: (_)) @from
(namespace_use_clause . (_) @path alias: (_)? @alias) @import.last
[(require_expression [(string) (encapsed_string)] @path)
 (require_once_expression [(string) (encapsed_string)] @path)
 (include_expression [(string) (encapsed_string)] @path)
 (include_once_expression [(string) (encapsed_string)] @path)
 (require_expression (parenthesized_expression [(string) (encapsed_string)] @path))
 (require_once_expression (parenthesized_expression [(string) (encapsed_string)] @path))
 (include_expression (parenthesized_expression [(string) (encapsed_string)] @path))
 (include_once_expression (parenthesized_expression [(string) (encapsed_string)] @path))
 (require_expression (binary_expression right: [(string) (encapsed_string)] @path))
 (require_once_expression (binary_expression right: [(string) (encapsed_string)] @path))
 (include_expression (binary_expression right: [(string) (encapsed_string)] @path))
 (include_once_expression (binary_expression right: [(string) (encapsed_string)] @path))] @import.file

; Variables

(property_promotion_parameter type: (_)? @type name: (_) @name) @property
(simple_parameter type: (_)? @type name: (_) @name) @parameter
(catch_clause type: (type_list . (_) @type) name: (_) @name) @local
(foreach_statement . (_) @value [(variable_name) @name (pair (_) @name .)] (#set! step "@each")) @local
(assignment_expression left: (variable_name) @name right: (_) @value) @local
(assignment_expression left: (member_access_expression) @name right: (_) @value) @update

; Expressions

((variable_name) @self (#eq? @self "$this"))
([(relative_scope) (name) (primitive_type)] @self (#any-case-of? @self "self" "static"))
([(relative_scope) (name)] @super (#any-case-of? @super "parent"))
[(variable_name) (name) (qualified_name)] @identifier
[(named_type (_) @inner) (optional_type (_) @inner) (union_type (_)* @inner)
 (parenthesized_expression (_) @inner) (clone_expression (_) @inner)
 (binary_expression left: (_) @inner operator: "??" right: (_) @inner)] @same
(function_call_expression function: (_) @callee) @call
(arguments) @arguments
[(argument name: (_)? @key (_) @value .) (array_element_initializer (_) @value .)] @entry
((array_creation_expression) @literal (#set! type "array"))
[(member_call_expression object: (_) @object name: (name) @name)
 (nullsafe_member_call_expression object: (_) @object name: (name) @name)
 (scoped_call_expression scope: (_) @object name: (name) @name)] @call
(object_creation_expression . [(name) (qualified_name)] @type) @new
[(member_access_expression object: (_) @object name: (name) @name)
 (class_constant_access_expression . (_) @object (name) @name .)
 (nullsafe_member_access_expression object: (_) @object name: (name) @name)
 (scoped_property_access_expression scope: (_) @object name: (variable_name) @name)] @member
