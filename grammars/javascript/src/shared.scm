; For JavaScript and TypeScript alike.

(comment) @comment

; A file with none of these is a classic script.
[(import_statement) (export_statement)] @module
((identifier) @module (#any-of? @module "require" "exports"))
((property_identifier) @module (#eq? @module "exports"))

; Imports


[(import_statement (import_clause) source: (_) @path) (export_statement source: (_) @path)] @from
(import_statement . (string) @path) @import
(import_clause (identifier) @alias @import (#set! name "default"))
(namespace_import (identifier) @alias) @import
(import_specifier name: (_) @name alias: (_)? @alias) @import
(export_statement
  [(export_clause (export_specifier name: (_) @name alias: (_)? @alias)* @import)
   (namespace_export (_) @alias) @import]
  source: (_))
(export_statement "*" @import source: (_) (#set! name "*"))

(variable_declarator
  name: [(identifier) @alias @import
         (object_pattern
           [(shorthand_property_identifier_pattern) @name
            (pair_pattern key: (_) @name value: (identifier) @alias)]* @import)]
  value: [(call_expression function: (_) @_loader arguments: (arguments . (string) @path .))
          (await_expression
            (call_expression function: (_) @_loader arguments: (arguments . (string) @path .)))] @ignore
  (#any-of? @_loader "require" "import")) @from
(variable_declarator
  name: (identifier) @alias
  value: (member_expression
    object: (call_expression function: (_) @_loader arguments: (arguments . (string) @path .))
    property: (_) @name) @ignore
  (#eq? @_loader "require")) @import
(assignment_expression
  left: (_) @_exports
  right: (call_expression function: (_) @_loader arguments: (arguments . (string) @path .)) @ignore
  (#eq? @_exports "module.exports") (#eq? @_loader "require") (#set! name "*")) @import
(call_expression
  function: (_) @_loader arguments: (arguments . (string) @path .)
  (#any-of? @_loader "require" "import")) @import @pattern

; Exports

(export_statement
  "default" [(function_expression name: (_) @value) (class name: (_) @value)
             (function_declaration name: (_) @value) (class_declaration name: (_) @value)
             (generator_function_declaration name: (_) @value) (_) @value]
  (#set! name "default")) @export
(export_specifier name: (_) @value alias: (_) @name) @export
(assignment_expression
  left: (_) @_exports
  right: (object (pair key: (_) @name value: (_) @value)* @export) @scope
  (#eq? @_exports "module.exports")) @from
(assignment_expression
  left: (_) @_exports @spent right: [(function_expression name: (_) @value) (class name: (_) @value) (_) @value]
  (#eq? @_exports "module.exports") (#set! name "default")) @export
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name) right: (_) @value
  (#any-of? @_exports "exports" "module.exports")) @export

; Definitions

[(export_statement) (lexical_declaration . (_) .) (variable_declaration . (_) .)] @wrapper
(decorator (_) @applied) @decorator
; An object with functions in it is like a class with static methods.
(object [(method_definition) (pair value: [(arrow_function) (function_expression)])]) @body @class
(pair key: (_) @name value: [(arrow_function) (function_expression)] @value) @field
; A wrapper like `memo(() => …)` gives something that is called like its argument.
(variable_declarator
  name: (identifier) @name
  value: (call_expression
    function: [(identifier) @_wrapper (member_expression property: (_) @_wrapper)]
    arguments: (arguments . [(arrow_function) (function_expression)] @value))
  (#any-of? @_wrapper "memo" "forwardRef" "useCallback" "debounce" "throttle" "memoize" "once")) @variable
(return_statement (_) @value) @return
(yield_expression (_) @value (#set! wraps "Iterator")) @return

; Variables

[(statement_block) (for_statement) (switch_body)] @scope
(for_in_statement left: (_) @binds operator: "of" right: (_) @value (#set! step "@each")) @scope
(for_in_statement left: (_) @binds) @scope
(catch_clause parameter: (_)? @binds) @scope
(variable_declarator name: (_) @name value: (_)? @value) @variable
(assignment_expression left: (subscript_expression object: (_) @object index: (_) @key) right: (_) @value) @store
(call_expression
  function: (member_expression object: (_) @object property: (_) @_name) arguments: (arguments . (_) @value .)
  (#any-of? @_name "push" "add" "unshift")) @store
(call_expression
  function: (member_expression object: (_) @object property: (_) @_name)
  arguments: (arguments . (_) @key . (_) @value .)
  (#eq? @_name "set")) @store
(binary_expression left: (identifier) @object operator: "instanceof" right: (_) @type) @narrow
(assignment_expression left: (_) @name right: (_) @value) @update
(object_pattern (_)* @name) @pattern.members
(array_pattern (_)* @name) @pattern
[(pair key: (_) @key value: (_) @value) (pair_pattern key: (_) @key value: (_) @value)
 (object_assignment_pattern left: (_) @key @value)] @entry
[(rest_pattern (_) @inner) (assignment_pattern left: (_) @inner)] @same

; Expressions

(this) @self
(super) @super
[(identifier) (shorthand_property_identifier) (shorthand_property_identifier_pattern)] @identifier
(member_expression object: (_) @inner property: (_) @_name (#eq? @_name "prototype")) @same
(member_expression object: (this) @inner property: (_) @_name (#eq? @_name "constructor")) @same
(member_expression object: (_) @object property: (_) @name) @member
(call_expression
  function: (member_expression object: (_) @inner @reference property: (_) @_name)
  (#eq? @_name "bind")) @same
(call_expression
  function: (member_expression object: [(identifier) (member_expression)] @callee property: (_) @_name)
  arguments: (arguments . [(this) (null) (undefined)] @skipped)

  (#any-of? @_name "call" "apply")) @call
[(call_expression function: (_) @callee) (new_expression constructor: (_) @callee)] @call
(arguments) @arguments
(spread_element (_) @inner (#set! step "@spread")) @same
(subscript_expression object: (_) @inner index: (_) @key (#set! step "@index")) @same
[(parenthesized_expression . (_) @inner)
 (await_expression (_) @inner)
 (assignment_expression right: (_) @inner)
 (binary_expression left: (_) @inner operator: ["||" "??"] right: (_) @inner)
 (binary_expression operator: "&&" right: (_) @inner)
 (ternary_expression consequence: (_) @inner alternative: (_) @inner)] @same
([(string) (template_string)] @instance (#set! type "String"))
((array) @literal (#set! type "Array"))
((object) @literal (#set! type "Object"))
((regex) @instance (#set! type "RegExp"))

[(arguments [(identifier) (member_expression)]* @reference)
 (array [(identifier) (member_expression)]* @reference)
 (object (shorthand_property_identifier)* @reference)
 (pair value: (_) @reference)
 (return_statement (_) @reference)
 (variable_declarator value: (_) @reference)
 (assignment_expression right: (_) @reference)]

(object [(pair key: (property_identifier) @key) (shorthand_property_identifier) @key]+) @keys
((object_pattern (pair_pattern key: (property_identifier) @key)+) @keys (#set! mark "@read"))
