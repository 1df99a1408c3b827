(comment) @comment
(documentation_comment) @comment

; Definitions

(file_scoped_namespace_declaration name: (_) @name (#set! reaches "onward")) @namespace
(namespace_declaration name: (_) @name) @namespace
(attribute_list) @decorator @ignore
[(class_declaration name: (_) @name (base_list (_)* @base)? body: (_)? @body)
 (struct_declaration name: (_) @name (base_list (_)* @base)? body: (_)? @body)
 (record_declaration name: (_) @name (base_list (_)* @base)? body: (_)? @body)
 (interface_declaration name: (_) @name (base_list (_)* @base)? body: (_)? @body)
 (enum_declaration name: (_) @name body: (_)? @body)] @class
[(method_declaration returns: (_) @type name: (_) @name body: (_)? @body)
 (local_function_statement type: (_) @type name: (_) @name body: (_)? @body)
 (constructor_declaration name: (_) @name body: (_)? @body)] @function
(destructor_declaration body: (_)? @body (#set! name "Finalize")) @function
(operator_declaration type: (_) @type body: (_)? @body (#set! name "operator")) @function
(conversion_operator_declaration type: (_) @type body: (_)? @body (#set! name "operator")) @function
(indexer_declaration type: (_) @type (#set! name "Item")) @function
(enum_member_declaration name: (_) @name) @field
(delegate_declaration) @ignore
(lambda_expression parameters: (implicit_parameter)? @binds body: (_) @body) @closure
(return_statement (_) @value) @return
(anonymous_method_expression) @closure

(field_declaration) @wrapper
(field_declaration
  (variable_declaration type: (_) @type (variable_declarator name: (_) @name . (_)? @value)+) @field)
(property_declaration
  type: (_) @type name: (_) @name [(accessor_list) (arrow_expression_clause)] @value) @field
[(class_declaration (parameter_list (parameter type: (_) @type name: (_) @name)* @field))
 (record_declaration (parameter_list (parameter type: (_) @type name: (_) @name)* @field))]

(using_directive name: (_) @alias . (_) @path) @import.last
((using_directive (_) @path .) @import (#set! name "*"))

; Variables

[(block) (for_statement) (catch_clause) (using_statement) (switch_expression_arm)] @scope
(foreach_statement type: (_)? @type left: (_) @name right: (_) @value (#set! step "@each")) @scope @local
(parameter_list type: (_) @type name: (_) @name @parameter)
(parameter type: (_)? @type name: (_) @name) @parameter
(type_parameter name: (_) @name) @generic
(variable_declaration type: (_) @type (variable_declarator name: (_) @name . (_)? @value)+) @local
[(declaration_expression type: (_) @type name: (_) @name)
 (declaration_pattern type: (_) @type name: (_) @name)
 (catch_declaration type: (_) @type name: (_) @name)
 (recursive_pattern type: (_)? @type name: (_) @name)
 (var_pattern name: (_) @name)
 (from_clause name: (_) @name)
 (let_clause name: (_) @name)] @local

; Types

(qualified_name qualifier: (_) @object name: (_) @name) @member
(generic_name
  (identifier) @_wrapper (type_argument_list . (_) @inner)
  (#any-of? @_wrapper "Task" "ValueTask" "Nullable")) @same
(array_type type: (_) @inner (#set! type "array")) @instance
(tuple_type (tuple_element type: (_) @inner)* (#set! type "tuple")) @instance
[(generic_name (identifier) @inner (type_argument_list) @generics) (nullable_type type: (_) @inner) (ref_type type: (_) @inner)
 (pointer_type type: (_) @inner) (alias_qualified_name name: (_) @inner)
 (primary_constructor_base_type type: (_) @inner)] @same

; Expressions

"this" @self
"base" @super
([(identifier) (implicit_parameter) (predefined_type)] @identifier (#not-eq? @identifier "void"))
(invocation_expression function: (identifier) @_name (#eq? @_name "nameof")) @ignore
(conditional_access_expression
  condition: (_) @object
  [(invocation_expression function: (member_binding_expression name: (_) @name)) @pattern] .) @call
(conditional_access_expression condition: (_) @object (member_binding_expression name: (_) @name)) @member
(member_binding_expression "." @object name: (_) @name) @member
(invocation_expression function: (_) @callee) @call
(constructor_initializer ["this" "base"] @callee) @call
(object_creation_expression type: (_) @type) @new
(variable_declaration
  type: (_) @type (variable_declarator (implicit_object_creation_expression) @new))
(member_access_expression expression: ["this" "base" (_)] @object name: (_) @name) @member
[(cast_expression type: (_) @type) (as_expression right: (_) @type)] @instance
(argument_list) @arguments
(argument name: (_)? @key (_) @value .) @entry
(element_access_expression expression: (_) @inner (#set! step "@index")) @same
([(string_literal) (interpolated_string_expression) (verbatim_string_literal)] @instance (#set! type "string"))
((integer_literal) @instance (#set! type "int"))
((real_literal) @instance (#set! type "double"))
((character_literal) @instance (#set! type "char"))
((boolean_literal) @instance (#set! type "bool"))
((null_literal) @instance (#set! type "null"))
[(parenthesized_expression (_) @inner) (await_expression (_) @inner)
 (postfix_unary_expression (_) @inner)
 (binary_expression left: (_) @inner operator: "??" right: (_) @inner)
 (conditional_expression consequence: (_) @inner alternative: (_) @inner)] @same

[(argument [(identifier) (member_access_expression)] @reference .)
 (assignment_expression right: [(identifier) (member_access_expression)] @reference)]
