(comment) @comment

; Definitions. A method has the first word of its selector as its name.

[(class_interface (identifier) @name superclass: (_)? @base (parameterized_arguments (_)* @base)?)
 (class_implementation (identifier) @name)
 (protocol_declaration (identifier) @name (protocol_reference_list (_)* @base)?)] @class
(protocol_declaration (method_declaration (method_type)? @type (identifier) @name)* @function)
(qualified_protocol_interface_declaration (method_declaration (method_type)? @type (identifier) @name)* @function)
(method_declaration) @ignore
(method_definition (method_type)? @type (identifier) @name (compound_statement) @body) @function
(function_definition
  type: (_) @type
  declarator: [(function_declarator declarator: (_) @name)
               (pointer_declarator declarator: (function_declarator declarator: (_) @name))]
  body: (_) @body
  (#set! kind "function")) @function
(function_definition (storage_class_specifier "static")) @private
(block_literal (compound_statement) @body) @closure
(struct_declaration (type_identifier) @type (struct_declarator (_) @name)) @field

; Variables

[(compound_statement) (for_statement)] @scope
(for_statement type: (_) @type [(pointer_declarator) (identifier)] @name) @local
(method_parameter (method_type)? @type (identifier) @name) @parameter
(parameter_declaration type: (_) @type declarator: (_) @name) @parameter
(declaration
  type: (_) @type declarator: [(init_declarator declarator: (_) @name value: (_) @value) (_) @name]+) @variable
(pointer_declarator declarator: (_) @inner) @same

; Types

((typedefed_specifier) @self (#eq? @self "instancetype"))
((type_identifier) @self (#eq? @self "instancetype"))
[(method_type (type_name) @inner) (type_name [(type_identifier) (typedefed_specifier) (generic_specifier)] @inner)
 (type_descriptor type: (_) @inner) (generic_specifier . (_) @inner)] @same

; Expressions

((identifier) @self (#eq? @self "self"))
((identifier) @super (#eq? @super "super"))
[(identifier) (type_identifier) (field_identifier)] @identifier
(message_expression receiver: (_) @object method: (_) @name) @call
(message_expression receiver: (_) @skipped method: (_)* @skipped)
(message_expression (_)* @trailing)
(call_expression function: (_) @callee) @call
(argument_list) @arguments
(field_expression argument: (_) @object field: (_) @name) @member
(cast_expression type: (_) @type) @instance
(parenthesized_expression (_) @inner) @same
((string_literal) @instance (#set! type "NSString"))
(argument_list (identifier)* @reference)
