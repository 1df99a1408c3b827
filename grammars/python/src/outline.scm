(comment) @comment

; Definitions

(decorated_definition) @wrapper
(decorator (_) @applied) @decorator
(function_definition
  name: (_) @name
  return_type: (_)? @type
  body: (block . (expression_statement . (string (string_content) @doc))?) @body) @function
(class_definition
  name: (_) @name
  superclasses: (argument_list [(identifier) (attribute) (subscript)]* @base)?
  body: (block . (expression_statement . (string (string_content) @doc))?) @body) @class
(lambda body: (_) @body) @closure
(type_alias_statement left: (type (identifier) @name) right: (_) @type) @typedef
(return_statement (_) @value) @return
(yield "from" (_) @value) @return
(yield (_) @value (#set! wraps "Iterator")) @return

; Variables

(parameters . (identifier) @name @receiver (#any-of? @name "self" "cls" "mcs" "metacls"))
[(parameters [(identifier) @name (list_splat_pattern (_) @name) (dictionary_splat_pattern (_) @name)]* @parameter)
 (lambda_parameters [(identifier) @name (list_splat_pattern (_) @name) (dictionary_splat_pattern (_) @name)]* @parameter)]
(typed_parameter . (list_splat_pattern (_) @name) type: (_) @type (#set! wraps "list")) @parameter
(typed_parameter . (dictionary_splat_pattern (_) @name)) @parameter
[(function_definition type_parameters: (_ (type [(identifier) @name (constrained_type . (_ (_) @name) (_) @type)])* @generic))
 (class_definition type_parameters: (_ (type [(identifier) @name (constrained_type . (_ (_) @name) (_) @type)])* @generic))]
(typed_parameter . (identifier) @name type: (_) @type) @parameter
(typed_default_parameter name: (_) @name type: (_) @type value: (_) @reference) @parameter
(default_parameter name: (_) @name value: (_) @value @reference) @parameter

(assignment left: (subscript value: (_) @object subscript: (_) @key) right: (_) @value @reference) @store
(call
  function: (attribute object: (_) @object attribute: (_) @_name) arguments: (argument_list . (_) @value .)
  (#any-of? @_name "append" "add" "appendleft")) @store
(call
  function: (attribute object: (_) @object attribute: (_) @_name)
  arguments: (argument_list . (dictionary . (pair key: (_) @key value: (_) @value) .) .)
  (#eq? @_name "update")) @store
(call
  function: (identifier) @_name
  arguments: (argument_list . (identifier) @object . [(identifier) @type (attribute) @type (tuple (_)* @type)])
  (#eq? @_name "isinstance")) @narrow
(assignment left: (_) @name type: (_)? @type right: (_)? @value @reference) @assign
(named_expression name: (_) @name value: (_) @value @inner) @assign @same
(for_statement
  left: (_) @name right: (_) @value (#set! step "@each") (#set! calls "__iter__ __iter__().__next__")) @assign
(except_clause value: (as_pattern . (_) @type alias: (_ (_) @name)) @local)
(as_pattern . (_) @value alias: (_ (_) @name) (#set! step "@entered") (#set! calls "__enter__ __exit__")) @assign
([(list_comprehension (for_in_clause left: (_) @binds right: (_) @value)*)
  (set_comprehension (for_in_clause left: (_) @binds right: (_) @value)*)
  (dictionary_comprehension (for_in_clause left: (_) @binds right: (_) @value)*)
  (generator_expression (for_in_clause left: (_) @binds right: (_) @value)*)] @scope (#set! step "@each"))
(list_splat_pattern (_) @inner) @same
[(pattern_list (_)* @name) (tuple_pattern (_)* @name) (list_pattern (_)* @name)] @pattern

; Imports

(import_statement name: (dotted_name)* @import @path (#set! alias "path"))
(import_statement name: (aliased_import name: (_) @path alias: (_) @alias)* @import)
(import_from_statement module_name: (_) @path) @from
(import_from_statement name: (dotted_name)* @import @name)
(aliased_import name: (_) @name alias: (_) @alias) @import
((wildcard_import) @import (#set! name "*"))

; Types

(type (string (string_content) @inner @identifier)) @same
(type (binary_operator left: (_) @inner right: (_) @inner) @same)
(type (_) @inner) @same
(union_type (_)* @inner) @same
(member_type . (_) @object (identifier) @name) @member
(generic_type
  (identifier) @_wrapper (type_parameter . (_) @inner)
  (#any-of? @_wrapper "Optional" "Union" "Type" "type" "Awaitable" "Final" "ClassVar" "Annotated")) @same
(generic_type
  (identifier) @_name (type_parameter . (type (list (_)* @inner)) . (_) @type)
  (#eq? @_name "Callable")) @signature
(generic_type (identifier) @inner (type_parameter) @generics) @same
(type (subscript
  value: (attribute attribute: (_) @_wrapper) subscript: (_) @inner
  (#any-of? @_wrapper "Optional" "Union" "Type" "Awaitable" "Final" "ClassVar" "Annotated")) @same)
(type (subscript value: (_) @inner) @same)
(class_definition superclasses: (argument_list (subscript value: (_) @inner) @same))
(type ((identifier) @self (#eq? @self "Self")))

; Expressions

(call function: (identifier) @_name (#eq? @_name "super")) @super
(call
  function: (identifier) @_name arguments: (argument_list . (identifier) @inner .)
  (#eq? @_name "type")) @same
(call function: (_) @callee) @call
(call arguments: [(argument_list) @arguments (generator_expression) @trailing])
(keyword_argument name: (_) @key value: (_) @value) @entry
(pair key: (_) @key value: (_) @value (#set! key "computed")) @entry
([(list_splat (_) @inner) (dictionary_splat (_) @inner)] @same (#set! step "@spread"))
(subscript value: (_) @inner subscript: (slice . (integer)? @key) (#set! step "@from")) @same
(subscript value: (_) @inner subscript: (_) @key (#set! step "@index")) @same
(binary_operator left: [(string) (list)] @inner) @same
(attribute object: (_) @inner attribute: (_) @_name (#eq? @_name "__class__")) @same
(attribute object: (_) @object attribute: (_) @name) @member @reference
(identifier) @identifier
[(parenthesized_expression (_) @inner)
 (await (_) @inner)
 (assignment right: (_) @inner)
 (boolean_operator left: (_) @inner right: (_) @inner)
 (conditional_expression . (_) @inner (_) (_) @inner)] @same
([(string) (concatenated_string)] @instance (#set! type "str"))
([(list) (set) (list_comprehension body: (_) @inner) (set_comprehension body: (_) @inner)
  (generator_expression body: (_) @inner)] @literal (#set! type "list"))
([(tuple) (expression_list)] @literal (#set! type "tuple"))
([(dictionary) (dictionary_comprehension body: (pair value: (_) @inner))] @literal (#set! type "dict"))

[(argument_list (identifier)* @reference)
 (keyword_argument value: (_) @reference)
 (pair value: (_) @reference)
 (list (identifier)* @reference)
 (tuple (identifier)* @reference)
 (set (identifier)* @reference)
 (expression_list (identifier)* @reference)
 (return_statement (_) @reference)
 (boolean_operator right: (_) @reference)
 (conditional_expression . (_) @reference (_) (_) @reference)]
(raise_statement . [(identifier) (attribute)] @applied)

(global_statement (identifier)+ @name) @outer
(call function: (_) @type arguments: (argument_list (keyword_argument name: (_) @key)+)) @keys
