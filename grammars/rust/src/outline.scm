(line_comment) @comment
(block_comment) @comment

; Definitions

(attribute_item) @decorator @hook
[(inner_attribute_item) (use_declaration) (mod_item !body)] @hook
(use_declaration) @silent
[(attribute) (visibility_modifier)] @ignore
(mod_item name: (_) @name body: (_)) @namespace
(function_item name: (_) @name return_type: (_)? @type body: (_) @body (#set! result "declared")) @function
(trait_item body: (_ (function_signature_item name: (_) @name return_type: (_)? @type)* @function))
(foreign_mod_item body: (_ (function_signature_item)* @hook))
[(function_signature_item) (function_type)] @scope
(closure_expression return_type: (_)? @type body: (_) @body) @closure
(return_expression (_) @value) @return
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
(ordered_field_declaration_list type: (_)* @type) @payload
(enum_variant body: (field_declaration_list (field_declaration name: (_) @key type: (_) @type)*) @payload)
[(const_item name: (_) @name type: (_) @type value: (_)? @value)
 (static_item name: (_) @name type: (_) @type value: (_)? @value)] @variable
(macro_definition name: (_) @name . (macro_rule)? @body) @macro
(extern_crate_declaration name: (_) @path alias: (_)? @alias (#set! alias "path")) @import

; Variables

(match_expression value: (_) @object) @scope
(match_arm pattern: (_ . (_) @name)) @scope @case
[(block) (if_expression) (while_expression)] @scope
(for_expression pattern: (_) @name value: (_) @value (#set! step "@each")) @scope @local
(self_parameter) @receiver
(parameter pattern: (self)) @receiver
(parameter pattern: (_) @name type: (_) @type) @parameter
(closure_parameters ["_" (identifier) (tuple_pattern) (reference_pattern) (mut_pattern) (struct_pattern) (tuple_struct_pattern)]* @name @parameter)
(type_parameter name: (_) @name bounds: (_ (_)* @type)?) @generic
(where_predicate left: (type_identifier) @name bounds: (_ (_)* @type) (#set! declares "no")) @generic
(assignment_expression left: (identifier) @name right: (_) @value) @update
(call_expression
  function: (field_expression value: (identifier) @object field: (_) @_name) arguments: (_ . (_) @value .)
  (#any-of? @_name "push" "push_back" "insert")) @store
(call_expression
  function: (field_expression value: (identifier) @object field: (_) @_name) arguments: (_ . (_) @key . (_) @value .)
  (#eq? @_name "insert")) @store
(let_declaration pattern: (_) @name type: (_)? @type value: (_)? @value) @local
(let_condition pattern: (_) @name value: (_) @value) @local


(tuple_struct_pattern type: (_) @_wrapper . (_) @inner . (#any-of? @_wrapper "Some" "Ok") (#set! step "@inner")) @same
(tuple_struct_pattern type: (_) @type [(_) "_"]* @name) @pattern
[(mut_pattern (_) @inner .) (ref_pattern (_) @inner) (reference_pattern (_) @inner .)] @same
[(tuple_pattern [(_) "_"]* @name) (slice_pattern (_)* @name) (struct_pattern type: (_) @type (field_pattern)* @name)] @pattern
([(or_pattern (_)* @name) (captured_pattern (_)* @name)] @pattern (#set! step "none"))
[(field_pattern name: (_) @key pattern: (_) @value) (field_pattern name: (_) @key @value)] @entry

; Types

(generic_type
  type: [(type_identifier) @_wrapper (scoped_type_identifier name: (_) @_wrapper)]
  type_arguments: (_ [(type_identifier) (scoped_type_identifier) (generic_type) (reference_type)
                      (dynamic_type) (abstract_type) (bounded_type) (primitive_type)
                      (tuple_type) (unit_type) (array_type) (function_type)] @inner)
  (#any-of? @_wrapper "Arc" "Box" "Rc" "Pin" "Cow" "RefCell" "Ref" "RefMut" "Mutex" "MutexGuard" "RwLock"
    "RwLockReadGuard" "RwLockWriteGuard" "Lazy" "LazyLock" "AsRef" "Into" "Borrow")) @same
(lifetime) @skipped
(array_type element: (_) @inner (#set! type "slice")) @instance
(tuple_type (_)* @inner (#set! type "tuple")) @instance
(function_type parameters: (_ (_)* @inner) return_type: (_)? @type) @signature
[(generic_type type: (_) @inner type_arguments: (_) @generics)
 (generic_type_with_turbofish type: (_) @inner type_arguments: (_) @generics)
 (generic_function function: (_) @inner type_arguments: (_) @generics)
 (type_binding type: (_) @inner)
 (higher_ranked_trait_bound type: (_) @inner)
 (reference_type type: (_) @inner)
 (pointer_type type: (_) @inner)
 (dynamic_type trait: (_) @inner)
 (abstract_type trait: (_) @inner)
 (bounded_type (_)* @inner)
 (bracketed_type (_) @inner)
 (qualified_type type: (_) @inner)] @same
([(scoped_identifier path: (_) @object name: (_) @name)
  (scoped_type_identifier path: (_) @object name: (_) @name)] @member (#set! object "type"))
[(scoped_identifier name: (_) @inner) (scoped_type_identifier name: (_) @inner)] @same

; Expressions

[(scoped_identifier path: (self) @identifier) (scoped_type_identifier path: (self) @identifier)]
(self) @self
((identifier) @pattern (#any-of? @pattern "None" "Some" "Ok" "Err"))
([(identifier) (type_identifier)] @self (#eq? @self "Self"))
[(identifier) (type_identifier) (primitive_type) (crate) (super) (shorthand_field_identifier)] @identifier

(call_expression
  function: (identifier) @_name arguments: (_ . (_) @inner)
  (#any-of? @_name "Some" "Ok") (#set! wraps "Option")) @same
(call_expression
  function: (scoped_identifier path: (_) @_type name: (_) @_name) arguments: (_ . (_) @inner)
  (#any-of? @_type "Arc" "Box" "Rc" "RefCell" "Mutex" "RwLock" "Pin")
  (#any-of? @_name "new" "clone" "pin")) @same
(call_expression function: (_) @callee) @call
(arguments) @arguments
(attribute_item) @skipped
(try_expression (_) @inner (#set! step "@inner")) @same
(index_expression . (_) @inner (range_expression)) @same
(index_expression . (_) @inner (#set! step "@index")) @same
((array_expression) @literal (#set! type "array"))
((tuple_expression) @literal (#set! type "tuple"))
([(block [(expression_statement [(if_expression) (match_expression)] @inner .) (_) @inner] .)
  (if_expression consequence: (_) @inner alternative: (_ (_) @inner)?)
  (match_expression body: (_ (match_arm value: (_) @inner)*))] @same (#set! late "yes"))
[(unsafe_block (_) @inner) (async_block (_) @inner)] @same
((integer_literal) @instance (#set! type "i32"))
((boolean_literal) @instance (#set! type "bool"))
(field_expression value: (_) @object field: (_) @name) @member
[(struct_expression name: (_) @type) (type_cast_expression type: (_) @type)] @instance
[(await_expression (_) @inner) (parenthesized_expression (_) @inner)
 (reference_expression value: (_) @inner) (unary_expression "*" (_) @inner)] @same
([(string_literal) (raw_string_literal)] @instance (#set! type "str"))
(macro_invocation macro: (_) @name (#eq? @name "vec") (#set! type "Vec")) @instance
(macro_invocation
  macro: (_) @name (#any-of? @name "format" "include_bytes" "include_str" "concat" "env") (#set! type "String")) @instance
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
