; An element calls its component. A name in lower case is HTML's.
([(jsx_opening_element name: [(member_expression) @callee (identifier) @callee @_name])
  (jsx_self_closing_element name: [(member_expression) @callee (identifier) @callee @_name])] @call
  (#capitalized? @_name))
(jsx_expression [(identifier) (member_expression)] @reference)

(jsx_attribute . (property_identifier) @key) @keys
