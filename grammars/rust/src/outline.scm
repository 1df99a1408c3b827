(line_comment) @comment
(block_comment) @comment

; Definitions

(attribute_item) @decorator @hook
[(inner_attribute_item) (use_declaration) (mod_item !body)] @hook
(use_declaration) @silent
[(attribute) (visibility_modifier)] @ignore
(mod_item name: (_) @name body: (_)) @namespace
(function_item name: (_) @name return_type: (_)? @type body: (_) @body) @function
(trait_item body: (_ (function_signature_item name: (_) @name return_type: (_)? @type)* @function))
(foreign_mod_item body: (_ (function_signature_item)* @hook))
[(function_signature_item) (function_type)] @scope
(closure_expression return_type: (_)? @type body: (_) @body) @closure
[(struct_item name: (_) @name body: (field_declaration_list)? @body)
 (enum_item name: (_) @name body: (_) @body)
 (union_item name: (_) @name body: (_) @body)
 (trait_item name: (_) @name bounds: (_ (_)* @base)? body: (_) @body)] @class
(impl_item
  trait: (_)? @base
  type: [(scoped_type_identifier name: (_) @name)
         (generic_type type: [(scoped_type_identifier name: (_) @name) (_) @name])
         (_) @name]
  body: (_) @body) @class
(type_item name: (_) @name type: (_) @type) @typedef
(struct_item body: (_ (field_declaration name: (_) @name type: (_) @type)* @field))
(enum_variant name: (_) @name) @field
[(const_item name: (_) @name type: (_) @type value: (_)? @value)
 (static_item name: (_) @name type: (_) @type value: (_)? @value)] @variable
(macro_definition name: (_) @name . (macro_rule)? @body) @macro
(extern_crate_declaration name: (_) @path alias: (_)? @alias (#set! alias "path")) @import

; Variables

[(block) (match_arm) (if_expression) (while_expression)] @scope
(for_expression pattern: (_) @name) @scope @local
(parameter pattern: (_) @name type: (_) @type) @parameter
(closure_parameters [(identifier) (tuple_pattern) (reference_pattern) (mut_pattern) (struct_pattern) (tuple_struct_pattern)]* @name @parameter)
(type_parameter name: (_) @name bounds: (_ (_)* @type)?) @generic
(let_declaration pattern: (_) @name type: (_)? @type value: (_)? @value) @local
(let_condition pattern: (_) @name value: (_) @value) @local
(match_pattern . (_) @name) @local

(tuple_struct_pattern type: (_) @_wrapper . (_) @inner . (#any-of? @_wrapper "Some" "Ok")) @same
(tuple_struct_pattern type: (_) (_)* @name) @pattern
[(mut_pattern (_) @inner .) (ref_pattern (_) @inner) (reference_pattern (_) @inner .)] @same
[(tuple_pattern (_)* @name) (slice_pattern (_)* @name) (or_pattern (_)* @name)
 (captured_pattern (_)* @name) (struct_pattern (field_pattern)* @name)
 (field_pattern pattern: (_) @name) (field_pattern name: (_) @name)] @pattern

; Types

(generic_type
  type: [(type_identifier) @_wrapper (scoped_type_identifier name: (_) @_wrapper)]
  type_arguments: (_ [(type_identifier) (scoped_type_identifier) (generic_type) (reference_type)
                      (dynamic_type) (abstract_type) (bounded_type) (primitive_type)
                      (tuple_type) (unit_type) (array_type)] @inner)
  (#any-of? @_wrapper "Arc" "Box" "Rc" "Option" "Result" "Pin" "Cow" "RefCell" "Ref" "RefMut"
    "Mutex" "MutexGuard")) @same
; An alias like `ParseResult<T>` holds a `T` as well.
(generic_type
  type: (type_identifier) @_wrapper type_arguments: (_ . (_) @inner .)
  (#ends-with? @_wrapper "Result")) @same
[(generic_type type: (_) @inner)
 (generic_type_with_turbofish type: (_) @inner)
 (generic_function function: (_) @inner)
 (reference_type type: (_) @inner)
 (pointer_type type: (_) @inner)
 (dynamic_type trait: (_) @inner)
 (abstract_type trait: (_) @inner)
 (bounded_type . (_) @inner)
 (bracketed_type (_) @inner)
 (qualified_type type: (_) @inner)] @same
[(scoped_identifier path: (_) @object name: (_) @name)
 (scoped_type_identifier path: (_) @object name: (_) @name)] @member
[(scoped_identifier name: (_) @inner) (scoped_type_identifier name: (_) @inner)] @same

; Expressions

[(scoped_identifier path: (self) @identifier) (scoped_type_identifier path: (self) @identifier)]
(self) @self
((identifier) @pattern (#any-of? @pattern "None" "Some" "Ok" "Err"))
([(identifier) (type_identifier)] @self (#eq? @self "Self"))
[(identifier) (type_identifier) (primitive_type) (crate) (super) (shorthand_field_identifier)] @identifier

(call_expression
  function: (identifier) @_name arguments: (_ . (_) @inner)
  (#any-of? @_name "Some" "Ok")) @same
(call_expression
  function: (scoped_identifier path: (_) @_type name: (_) @_name) arguments: (_ . (_) @inner)
  (#any-of? @_type "Arc" "Box" "Rc" "RefCell" "Mutex" "Pin")
  (#any-of? @_name "new" "clone" "pin")) @same
(call_expression
  function: (field_expression value: (_) @inner field: (_) @_name) @callee
  (#any-of? @_name "unwrap" "expect" "clone" "as_ref" "as_mut" "as_deref" "borrow" "borrow_mut"
    "to_owned" "cloned" "copied" "unwrap_or" "unwrap_or_else" "unwrap_or_default" "ok_or"
    "ok_or_else" "map_err" "context" "with_context" "ok" "lock")) @call
(call_expression function: (_) @callee) @call
(field_expression value: (_) @object field: (_) @name) @member
[(struct_expression name: (_) @type) (type_cast_expression type: (_) @type)] @instance
[(try_expression (_) @inner) (await_expression (_) @inner) (parenthesized_expression (_) @inner)
 (reference_expression value: (_) @inner) (unary_expression "*" (_) @inner)] @same
([(string_literal) (raw_string_literal)] @instance (#set! type "str"))
(macro_invocation macro: (_) @name (#eq? @name "vec") (#set! type "Vec")) @instance
(macro_invocation macro: (_) @name (#eq? @name "format") (#set! type "String")) @instance
(macro_invocation macro: (_) @callee) @call.macro
[(macro_invocation (token_tree) @hook) (macro_rule right: (_) @hook)]

[(arguments [(identifier) (scoped_identifier) (generic_function)]* @reference)
 (array_expression [(identifier) (scoped_identifier)]* @reference)
 (tuple_expression [(identifier) (scoped_identifier)]* @reference)
 (field_initializer value: [(identifier) (scoped_identifier)] @reference)
 (let_declaration value: [(identifier) (scoped_identifier)] @reference)
 (match_arm value: [(identifier) (scoped_identifier)] @reference)
 (type_cast_expression value: [(identifier) (scoped_identifier)] @reference)]

(struct_expression
  name: (_) @type
  body: (_ [(field_initializer field: (_) @key) (shorthand_field_initializer (_) @key)]+)) @keys
(struct_pattern type: (_) @type (field_pattern name: (_) @key)+ (#set! mark "@read")) @keys
