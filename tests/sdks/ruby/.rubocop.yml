inherit_from: ../../../sdk/ruby/.rubocop.yml

# The driver is a table, with one call a line.
Layout/LineLength:
  Max: 130

Metrics:
  Enabled: false
