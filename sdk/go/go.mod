module emberpod.dev/emberpod

go 1.24
