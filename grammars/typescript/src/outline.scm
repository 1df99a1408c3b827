; What JavaScript lacks, or writes in another way. The rest is in its shared.scm.

; Definitions

[(class_declaration
   name: (_) @name
   (class_heritage (extends_clause)? @base (implements_clause (_)* @base)?)?
   body: (_) @body)
 (abstract_class_declaration
   name: (_) @name
   (class_heritage (extends_clause)? @base (implements_clause (_)* @base)?)?
   body: (_) @body)
 (class
   name: (_)? @name
   (class_heritage (extends_clause)? @base (implements_clause (_)* @base)?)?
   body: (_) @body)
 (interface_declaration name: (_) @name (extends_type_clause (_)* @base)? body: (_) @body)
 (enum_declaration name: (_) @name body: (_) @body)] @class
(type_alias_declaration value: (object_type) @class @body)
(type_alias_declaration name: (_) @name value: (object_type) @value) @typedef
(type_alias_declaration name: (_) @name value: (_) @type) @typedef
(enum_body (property_identifier)* @name @field)
(enum_assignment name: (_) @name) @field
[(variable_declarator type: (_) @type value: (object [(pair key: (property_identifier) @key) (shorthand_property_identifier) @key]+) @keys)
 (satisfies_expression (object [(pair key: (property_identifier) @key) (shorthand_property_identifier) @key]+) @keys (_) @type)
 (as_expression (object [(pair key: (property_identifier) @key) (shorthand_property_identifier) @key]+) @keys (_) @type)]
[(internal_module name: (_) @name) (module name: (identifier) @name)] @namespace
(ambient_declaration) @wrapper
(export_statement "default" declaration: (abstract_class_declaration name: (_) @value) (#set! name "default")) @export
(export_statement "=" (_) @value (#set! name "default")) @export
(import_require_clause (identifier) @alias source: (_) @path) @import

[(function_declaration name: (_) @name return_type: (_)? @type body: (_) @body)
 (generator_function_declaration name: (_) @name body: (_) @body)
 (method_definition name: (_) @name return_type: (_)? @type body: (_) @body)
 (abstract_method_signature name: (_) @name return_type: (_)? @type)] @function
; In a class, a signature is an overload of the method that follows it.
(class_body (method_signature)* @ignore)
(method_signature name: (_) @name return_type: (_)? @type) @function
(ambient_declaration (function_signature name: (_) @name return_type: (_)? @type) @function)
[(function_signature) (function_type) (constructor_type) (call_signature) (construct_signature)
 (index_signature) (object_type)] @ignore
(arrow_function
  parameter: (_)? @binds return_type: (_)? @type body: (_) @body (#set! self "outer")) @closure
[(function_expression name: (_)? @name return_type: (_)? @type body: (_) @body)
 (generator_function name: (_)? @name body: (_) @body)] @closure

[(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value)
 (property_signature name: (_) @name type: (_) @type)] @field

; Variables

[(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type)
 (optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type)] @property
[(required_parameter pattern: (_) @name type: (_)? @type)
 (optional_parameter pattern: (_) @name type: (_)? @type)] @parameter
(variable_declarator name: (_) @name type: (_) @type value: (_)? @value) @variable
(type_parameter name: (_) @name constraint: (_ (_) @type)?) @generic

; Types

(this_type) @self
(type_identifier) @identifier
((predefined_type) @instance (#eq? @instance "string") (#set! type "String"))
(array_type (_) @inner (#set! type "Array")) @instance
[(nested_type_identifier module: (_) @object name: (_) @name)
  (nested_identifier object: (_) @object property: (_) @name)] @member
(function_type parameters: (_ (_)* @inner) return_type: (_) @type) @signature
(object_type (#set! type "Object")) @literal
(property_signature name: (_) @key type: (_) @value) @entry
(tuple_type (_)* @inner (#set! type "tuple")) @instance
(lookup_type . (_) @inner (literal_type (_) @key) (#set! step "@index")) @same
(call_expression function: (_) @callee type_arguments: (_) @generics) @call
(new_expression constructor: (_) @callee type_arguments: (_) @generics) @call
(generic_type
  name: (_) @_wrapper type_arguments: (_ . (_) @inner)
  (#any-of? @_wrapper "Promise" "PromiseLike" "Awaited" "Optional" "Readonly" "Partial" "Required"
    "NonNullable" "Pick" "Omit")) @same
[(generic_type name: (_) @inner type_arguments: (_) @generics)
 (extends_clause value: (_) @inner type_arguments: (_)? @generics)
 (required_parameter type: (_) @inner)
 (optional_parameter type: (_) @inner)
 (type_query (_) @inner)
 (type_annotation (_) @inner)
 (parenthesized_type (_) @inner)
 (readonly_type (_) @inner)
 (union_type (_)* @inner)
 (intersection_type (_)* @inner)
 (non_null_expression (_) @inner)
 (satisfies_expression . (_) @inner)
 (instantiation_expression . (_) @inner)] @same
(as_expression . (_) [(type_identifier) (generic_type) (nested_type_identifier) (array_type) (union_type)] @type) @instance
(as_expression . (_) @inner) @same
