; What TypeScript writes in another way. The rest is in shared.scm.

(class_declaration name: (_) @name (class_heritage (_) @base)? body: (_) @body) @class
(class name: (_)? @name (class_heritage (_) @base)? body: (_) @body) @class
(field_definition property: (_) @name value: (_)? @value) @field

[(function_declaration name: (_) @name body: (_) @body)
 (generator_function_declaration name: (_) @name body: (_) @body)
 (method_definition name: (_) @name body: (_) @body)] @function
(arrow_function parameter: (_)? @binds body: (_) @body (#set! self "outer")) @closure
[(function_expression name: (_)? @name body: (_) @body)
 (generator_function name: (_)? @name body: (_) @body)] @closure
(formal_parameters (_)* @name @parameter)
