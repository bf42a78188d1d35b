module driver

go 1.24

require emberpod.dev/emberpod v0.0.0

replace emberpod.dev/emberpod => ../../../sdk/go
