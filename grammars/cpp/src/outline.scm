(comment) @comment

; Definitions

(template_declaration) @wrapper @namespace
(namespace_definition !name body: (_ [(function_definition) (template_declaration)]* @private))
(namespace_definition name: (_)? @name) @namespace
[(class_specifier name: (_)? @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)]* @base)? body: (_) @body)
 (struct_specifier name: (_)? @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)]* @base)? body: (_) @body)
 (union_specifier name: (_)? @name body: (_) @body)] @class
(enum_specifier ["class" "struct"] name: (_) @name body: (_) @body) @class
(enum_specifier name: (_) @name body: (_)) @typedef
(enumerator name: (_) @name (#set! type "outer")) @variable
(type_definition type: [(struct_specifier !name) (class_specifier !name) (union_specifier !name)] @value declarator: (type_identifier) @name) @typedef
(type_definition type: (_) @type declarator: (pointer_declarator declarator: (type_identifier) @name) (#set! wraps "pointer")) @typedef
[(type_definition type: (_) @type declarator: (type_identifier) @name)
 (alias_declaration name: (_) @name type: (_) @type)] @typedef

; `TEST_F(Suite, Name) { … }` is a method of its suite.
(function_definition
  !type
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (_ . (parameter_declaration !declarator type: (_) @owner)
                   . (parameter_declaration !declarator type: (_) @name) .))
  body: (_) @body
  (#upper-case? @_macro)) @function
(function_definition [(default_method_clause) (delete_method_clause)]) @ignore
(function_definition
  type: (_)? @type
  declarator: (pointer_declarator
    declarator: [(function_declarator declarator: (_) @name)
                 (pointer_declarator declarator: (function_declarator declarator: (_) @name))
                 (reference_declarator (function_declarator declarator: (_) @name))])
  [(compound_statement) (try_statement)]? @body
  (#set! wraps "pointer")) @function
(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (_) @name (trailing_return_type)? @type)
    (reference_declarator (function_declarator declarator: (_) @name))
    (operator_cast type: (_) @name)]
  [(field_initializer_list) (compound_statement) (try_statement)]? @body) @function
(function_declarator
  declarator: (_) @name
  parameters: (_ [(parameter_declaration) @inner (optional_parameter_declaration) @value]*)) @prototype
; Pure virtual.
(field_declaration
  type: (_) @type
  declarator: [(function_declarator declarator: (_) @name)
               (reference_declarator (function_declarator declarator: (_) @name))]
  default_value: (number_literal)) @function
(field_declaration
  type: (_) @type declarator: (pointer_declarator declarator: (function_declarator declarator: (_) @name))
  default_value: (number_literal) (#set! wraps "pointer")) @function
[(translation_unit (function_definition (storage_class_specifier "static"))* @private)
 (declaration_list (function_definition (storage_class_specifier "static"))* @private)]
(lambda_expression declarator: (_ (trailing_return_type) @type)? body: (_) @body) @closure
(return_statement (_) @value) @return

(using_declaration "namespace" (_) @path (#set! name "*")) @import
(using_declaration (qualified_identifier) @path) @import.last
(namespace_alias_definition name: (_) @alias (_) @path) @import

; Variables

[(compound_statement) (for_statement) (if_statement) (while_statement) (catch_clause)] @scope
(for_range_loop type: (_) @type declarator: (_) @name right: (_) @value (#set! step "@each")) @scope @local
(parameter_declaration !declarator type: (_) @_void (#eq? @_void "void")) @ignore
(parameter_declaration
  declarator: (function_declarator declarator: (parenthesized_declarator (_) @name))) @parameter
(parameter_declaration type: (_) @type declarator: (abstract_pointer_declarator) (#set! wraps "pointer")) @parameter
[(parameter_declaration type: (_) @type declarator: [(abstract_reference_declarator) (_) @name]?)
 (optional_parameter_declaration type: (_) @type declarator: (_)? @name)
 (variadic_parameter_declaration)] @parameter
(parameter_list "..." @parameter)
[(type_parameter_declaration (_) @name) (optional_type_parameter_declaration name: (_) @name)] @generic
(field_declaration type: (_) @type declarator: (_)+ @name default_value: (_)? @value) @field
; In a block, `Lock lock(mutex);` is no prototype.
(compound_statement
  (declaration
    type: [(type_identifier) (qualified_identifier) (template_type)] @type
    declarator: [(function_declarator declarator: (identifier) @name) (identifier) @name])* @local)
; Declaring an object calls its constructor, and declaring a pointer to one does not.
([(compound_statement
    (declaration
      type: [(type_identifier) (qualified_identifier) (template_type)] @type
      declarator: [(function_declarator) (identifier)])* @new)
  (declaration
    type: [(type_identifier) (qualified_identifier) (template_type)] @type
    declarator: (init_declarator
      declarator: [(identifier) (qualified_identifier)] value: [(argument_list) (initializer_list)])) @new]
  (#not-contains? @type "_ptr<" "optional<"))
(declaration
  type: (_) @type
  declarator: [(init_declarator declarator: (_) @name value: (_) @value) (_) @name]+
  value: (_)? @value) @variable
(structured_binding_declarator (_)* @name) @pattern
([(pointer_declarator declarator: (_) @inner) (array_declarator declarator: (_) @inner)
  (type_descriptor type: (_) @inner declarator: (abstract_pointer_declarator))
  (pointer_expression operator: "&" argument: (_) @inner)] @same (#set! wraps "pointer"))
(reference_declarator (_) @inner) @same

; Types

((primitive_type) @identifier (#not-eq? @identifier "void"))
((sized_type_specifier) @instance (#contains? @instance "long") (#set! type "long"))
((sized_type_specifier) @instance (#set! type "int"))
[(identifier) (type_identifier) (field_identifier) (namespace_identifier)] @identifier
(qualified_identifier
  scope: (_) @_namespace
  name: (template_type name: (_) @_wrapper arguments: (_ . (_) @inner))
  (#eq? @_namespace "std") (#eq? @_wrapper "reference_wrapper")) @same
(type_descriptor type: (_) @type declarator: (abstract_function_declarator parameters: (_ (_)* @inner))) @signature
(parameter_declaration type: (_) @inner) @same
(qualified_identifier scope: (_) @object name: (_) @name (#set! object "type")) @member
(call_expression function: (qualified_identifier !scope name: (identifier) @name) @member (#set! object "global"))
[(qualified_identifier name: (_) @inner)
 (template_type name: (_) @inner arguments: (_) @generics)
 (template_function name: (_) @inner arguments: (_) @generics)
 (template_method name: (_) @inner arguments: (_) @generics)
 (dependent_name (_) @inner)
 (dependent_type (_) @inner)
 (type_descriptor type: (_) @inner)
 (trailing_return_type (_) @inner)
 (struct_specifier name: (_) @inner)
 (class_specifier name: (_) @inner)] @same

; Expressions

(this) @self
(call_expression
  function: (template_function name: (_) @_name arguments: (_ . (_) @type))
  (#ends-with? @_name "_cast")) @instance
(call_expression
  function: [(template_function name: (_) @_name arguments: (_ . (_) @type))
             (qualified_identifier name: (template_function name: (_) @_name arguments: (_ . (_) @type)))]
  (#any-of? @_name "make_unique" "make_shared") (#set! wraps "unique_ptr")) @new
(call_expression
  function: (_) @_name arguments: (_ . (_) @inner .) (#eq? @_name "std::move") (#set! step "@moved")) @same

(call_expression function: (primitive_type) @type) @instance
(call_expression function: (_) @callee) @call
(new_expression type: (_) @type (#set! wraps "pointer")) @new
(new_expression placement: (_) @skipped)
[(argument_list) (initializer_list)] @arguments
; The parser takes `Lock lock(mutex)` for a prototype.
(declaration
  declarator: [(init_declarator value: [(argument_list) (initializer_list)]) (function_declarator parameters: (_) @arguments)] @arguments)
(compound_literal_expression type: (_) @type) @new
; A base's constructor. Members start in lower case, or end with `_`.
(field_initializer . (_) @type (#capitalized? @type) (#not-ends-with? @type "_")) @new
(field_initializer . (_) @type (#ends-with? @type "_t" "_base" ">")) @new
(field_initializer . (qualified_identifier) @type) @new
(field_expression argument: (_) @object operator: "->" field: (_) @name (#set! step "@pointee")) @member
(field_expression argument: (_) @object field: (_) @name) @member
(pointer_expression argument: (this) @inner) @same
[(binary_expression left: (_) @object right: (_) @value)
 (assignment_expression left: (_) @object right: (_) @value)
 (subscript_expression argument: (_) @object indices: (_ (_) @value))
 (unary_expression argument: (_) @object)
 (update_expression argument: (_) @object)
 (pointer_expression argument: (_) @object)] @operator
((string_literal) @instance (#starts-with? @instance "L") (#set! type "wide"))
([(string_literal) (concatenated_string) (raw_string_literal)] @instance (#set! type "literal"))
((number_literal) @instance (#contains? @instance ".") (#set! type "double"))
([(number_literal) (sizeof_expression)] @instance (#set! type "int"))
((char_literal) @instance (#set! type "char"))
([(true) (false)] @instance (#set! type "bool"))
((null) @instance (#set! type "null"))
(cast_expression type: (_) @type) @instance
[(parenthesized_expression (_) @inner)
 (conditional_expression consequence: (_) @inner alternative: (_) @inner)] @same

; By custom, a constant is in capitals and a field ends with `_`.
([(argument_list [(identifier) (qualified_identifier)]* @reference)
  (initializer_list [(identifier) (qualified_identifier)]* @reference)
  (initializer_pair value: [(identifier) (qualified_identifier)] @reference)
  (assignment_expression right: [(identifier) (qualified_identifier)] @reference)
  (init_declarator value: [(identifier) (qualified_identifier)] @reference)
  (pointer_expression operator: "&" argument: [(identifier) (qualified_identifier)] @reference)]
  (#not-upper-case? @reference) (#not-ends-with? @reference "_"))
