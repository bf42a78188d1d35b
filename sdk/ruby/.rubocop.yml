AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 3.1

# Each option of a route is a keyword, so that a misspelt one raises.
Metrics/ParameterLists:
  CountKeywordArgs: false

Metrics/MethodLength:
  Max: 15

Naming/MethodParameterName:
  AllowedNames: [at, id, io, to, x, y]
