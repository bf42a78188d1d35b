# What every SDK must do. README.md lists the calls. Each case has an organization of its own, and
# begins with a client for it and the sandbox <box>.
#
#   value, error  What the call gives. Fields that are not named may be anything
#   save          Keeps fields of the value, to be used as <name>
#   faults        What the proxy does to the call's requests, one each: it answers with `status`, or
#                 passes it on and does `lose_reply`, `cut_after` so many bytes (`cleanly`: as if the body
#                 were whole), or sends the reply a `piece` at a time. `damage` changes its first byte.
#                 `delete_first` deletes these paths before it passes the request on
#   requests      How many the call makes
#   same_files    Local files that must now be equal
#   may_fail      An error of the kind `connection` will do too
#   invalid       The request is not meant to fit the OpenAPI file

settings:
  steps:
    - {call: connect}
    - {call: get, args: {sandbox: <shared>}, value: {status: running}}
    - {call: connect, args: {url: " <url>/api/v1/ ", api_key: " <key>\r\n"}}
    - {call: get, args: {sandbox: <box>}, value: {sandbox_id: <box>}}

lifecycle:
  steps:
    - call: create
      args: {timeout_seconds: 120, env: {WHO: "wörld"}, metadata: {Job_Name: "a&b =c"}}
      value: {status: running, metadata: {Job_Name: "a&b =c"}}
      save: {own: sandbox_id}
    - {call: list, args: {metadata: {Job_Name: "a&b =c"}, page_size: 10}, value: [<own>]}
    - {call: extend, args: {sandbox: <own>, seconds: 60}, value: {sandbox_id: <own>}}
    - {call: run, args: {sandbox: <own>, command: "echo $WHO > kept"}}
    - {call: pause, args: {sandbox: <own>}, value: {status: paused}}
    - {call: resume, args: {sandbox: <own>}, value: {status: running}}
    - {call: fork, args: {sandbox: <own>, count: 2}, value: {$length: 2}, save: {copy: 1}}
    - {call: run, args: {sandbox: <copy>, command: cat kept}, value: {stdout: "wörld\n"}}
    - {call: stop, args: {sandbox: <own>}}
    - {call: get, args: {sandbox: <own>}, error: {kind: not_found, details: {reason: stopped}}}
    - {call: scoped, save: {left: null}}
    - {call: get, args: {sandbox: <left>}, error: {kind: not_found, details: {reason: stopped}}}

queue:
  plan: {sandboxes: 2}
  steps:
    - {call: create, save: {second: sandbox_id}}
    - {call: create, error: {kind: rate_limit, code: CONCURRENT_LIMIT_EXCEEDED}, requests: 1}
    - {call: stop, args: {sandbox: <second>}}
    - {call: create, args: {timeout_seconds: 1}}
    - {call: create, args: {queue: true}, value: {status: running}, save: {late: sandbox_id}}
    - {call: run, args: {sandbox: <late>, command: "true"}, value: {exit_code: 0}}

commands:
  steps:
    - call: run
      args: {sandbox: <box>, command: "echo 世界 🔥; echo oops >&2; exit 3"}
      value: {stdout: "世界 🔥\n", stderr: "oops\n", exit_code: 3, outcome: exited, truncated: false}
    - {call: run, args: {sandbox: <box>, command: [echo, "$HOME; *"]}, value: {stdout: "$HOME; *\n"}}
    - call: run
      args: {sandbox: <box>, command: "pwd; echo $Mixed_Case; cat", cwd: /tmp, env: {Mixed_Case: "1"}, stdin: "in\n"}
      value: {stdout: "/tmp\n1\nin\n"}
    - {call: run, args: {sandbox: <box>, command: "true", env: {}}, value: {exit_code: 0}}
    - {call: run, args: {sandbox: <box>, command: "sleep 0.1; echo ok", timeout_seconds: 60}, value: {stdout: "ok\n"}}
    - {call: run, args: {sandbox: <box>, command: sleep 600, timeout_seconds: 0.2}, value: {outcome: timed_out}}

streams:
  steps:
    - call: stream
      args: {sandbox: <box>, command: "printf '世界\\u2028🔥\\r\\n'; echo oops >&2; exit 4"}
      faults: [{piece: 1}]
      value: {stdout: {$matches: "^世界.+🔥\r\n$"}, stderr: "oops\n", exit_code: 4}
    - call: stream
      args: {sandbox: <box>, command: "seq -f é%.0f 100000"}
      value: {stdout: {$counts_to: 100000}, exit_code: 0}
    - {call: stream, args: {sandbox: <box>, command: "echo early; sleep 600", take: 1}, value: {stdout: "early\n"}}
    - {call: stream, args: {sandbox: <box>, command: "", take: 1}, error: {kind: validation}, invalid: true}

streams that are cut:
  steps:
    # More cuts than retries, each after some progress.
    - call: stream
      args: {sandbox: <box>, command: "echo ran >> runs; seq -f é%.0f 200000"}
      faults: [{cut_after: 300001}, {cut_after: 300002, cleanly: true}, {status: 502}, {cut_after: 300003}, {cut_after: 300004}, {cut_after: 20}]
      value: {stdout: {$counts_to: 200000}, exit_code: 0}
    - call: stream
      args: {sandbox: <box>, command: "echo ran >> runs; echo é1"}
      faults: [{lose_reply: true}, {cut_after: 3}]
      value: {stdout: "é1\n", exit_code: 0}
    - {call: run, args: {sandbox: <box>, command: cat runs}, value: {stdout: "ran\nran\n"}}
    - {call: process.start, args: {sandbox: <box>, command: "seq -f é%.0f 100000"}, save: {job: process_id}}
    - call: process.stream
      args: {sandbox: <box>, process: <job>}
      faults: [{cut_after: 300001}, {cut_after: 200002, cleanly: true}]
      value: {stdout: {$counts_to: 100000}, exit_code: 0}
    - {call: connect, args: {api_key: <key>, max_retries: 1}}
    - {call: get, args: {sandbox: <box>}}
    - call: process.stream
      args: {sandbox: <box>, process: <job>}
      faults: [{cut_after: 3, cleanly: true}, {cut_after: 3, cleanly: true}]
      error: {kind: connection}

a stream whose sandbox ends:
  steps:
    - {call: create, args: {timeout_seconds: 2}, save: {brief: sandbox_id}}
    - {call: stream, args: {sandbox: <brief>, command: sleep 600}, error: {code: {$matches: ^SANDBOX_NOT_}}}

processes:
  steps:
    - {call: process.start, args: {sandbox: <box>, command: [cat], stdin_open: true}, value: {status: running, exit_code: null}, save: {cat: process_id}}
    - {call: process.stdin, args: {sandbox: <box>, process: <cat>, text: "one\n", close: false}}
    - {call: process.stdin, args: {sandbox: <box>, process: <cat>, text: "twö\n", close: true}}
    - {call: process.stream, args: {sandbox: <box>, process: <cat>}, value: {stdout: "one\ntwö\n", exit_code: 0}}
    - {call: process.logs, args: {sandbox: <box>, process: <cat>}, value: {data: b25lCnR3w7YK, eof: true}}
    - {call: process.get, args: {sandbox: <box>, process: <cat>}, value: {exit_code: 0, outcome: exited}}
    - {call: process.signal, args: {sandbox: <box>, process: <cat>, signal: TERM}, error: {kind: conflict, code: PROCESS_NOT_RUNNING}}
    - {call: process.start, args: {sandbox: <box>, command: [sleep, "600"]}, save: {signalled: process_id}}
    - {call: process.signal, args: {sandbox: <box>, process: <signalled>, signal: TERM}}
    - {call: process.stream, args: {sandbox: <box>, process: <signalled>}, value: {exit_code: 143}}
    - {call: process.start, args: {sandbox: <box>, command: sleep 600}, save: {killed: process_id}}
    - {call: process.kill, args: {sandbox: <box>, process: <killed>}, value: {outcome: killed}}
    - {call: process.list, args: {sandbox: <box>, page_size: 2}, value: [<killed>, <signalled>, <cat>], requests: 2}

files:
  steps:
    - {call: file.write, args: {sandbox: <box>, path: "d/a b+c&#?%é", content: AP+A/g0K}}
    - {call: file.read, args: {sandbox: <box>, path: "d/a b+c&#?%é"}, value: AP+A/g0K}
    - {call: file.stat, args: {sandbox: <box>, path: "d/a b+c&#?%é"}, value: {name: "a b+c&#?%é", size: 6, type: file}}
    - {call: file.write, args: {sandbox: <box>, path: d/empty, content: ""}}
    - {call: file.read, args: {sandbox: <box>, path: d/empty}, value: ""}
    - {call: file.mkdir, args: {sandbox: <box>, path: d/sub}}
    - {call: file.move, args: {sandbox: <box>, source: d/empty, destination: d/moved}}
    - {call: file.list, args: {sandbox: <box>, path: d, page_size: 2}, value: ["a b+c&#?%é", moved, sub], requests: 2}
    - {call: file.delete, args: {sandbox: <box>, path: d, recursive: false}, error: {kind: conflict, code: DIRECTORY_NOT_EMPTY}}
    - {call: file.delete, args: {sandbox: <box>, path: d, recursive: true}}
    - {call: file.read, args: {sandbox: <box>, path: d/moved}, error: {kind: not_found, code: FILE_NOT_FOUND}}
    - {call: file.upload, args: {sandbox: <box>, path: big, local: <dir>/big}}
    - {call: file.download, args: {sandbox: <box>, path: big, local: <dir>/back}, same_files: [<dir>/big, <dir>/back]}
    - call: file.download
      args: {sandbox: <box>, path: big, local: <dir>/cut}
      faults: [{cut_after: 1000000}]
      same_files: [<dir>/big, <dir>/cut]
      may_fail: true

repl:
  steps:
    - {call: connect}
    - {call: get, args: {sandbox: <shared>}}
    - {call: repl.run, args: {sandbox: <shared>, code: "x = 6"}, value: {status: ok, outputs: []}}
    - call: repl.run
      args: {sandbox: <shared>, code: "print('é'); x * 7"}
      value:
        outputs:
          - {output_type: stream, name: stdout, text: "é\n"}
          - {output_type: execute_result, data: {text/plain: "42"}}
    - {call: repl.run, args: {sandbox: <shared>, code: 1 / 0}, value: {status: error, outputs: [{ename: ZeroDivisionError}]}}
    - {call: repl.create, args: {sandbox: <shared>, language: js}, value: {language: javascript}, save: {js: id}}
    - {call: repl.run, args: {sandbox: <shared>, session: <js>, code: console.log(typeof x)}, value: {outputs: [{text: "undefined\n"}]}}
    - {call: repl.delete, args: {sandbox: <shared>, session: <js>}}
    - {call: repl.run, args: {sandbox: <shared>, session: <js>, code: "1"}, error: {kind: not_found}}

computer use:
  steps:
    - {call: connect}
    - {call: get, args: {sandbox: <shared>}}
    - {call: computer.click, args: {sandbox: <shared>, x: 0, y: 0}}
    - {call: computer.screen, args: {sandbox: <shared>}, value: {width: 1280, cursor: {x: 0, y: 0}}}
    - {call: computer.screenshot, args: {sandbox: <shared>, scale: 0.25}, value: {width: 320, image: {$bytes_start: 89504e47}}}
    - call: process.start
      args: {sandbox: <shared>, command: "rm -f up typed; DISPLAY=:0 xterm -fullscreen -e 'touch up; cat > typed'"}
      save: {xterm: process_id}
    - {call: run, args: {sandbox: <shared>, command: "until [ -e up ] && DISPLAY=:0 xdotool getactivewindow; do sleep 0.05; done"}}
    - {call: computer.click, args: {sandbox: <shared>, x: 300, y: 200}}
    - {call: computer.type, args: {sandbox: <shared>, text: "Hello\n"}}
    - {call: computer.press, args: {sandbox: <shared>, key: ctrl+d}}
    - {call: process.stream, args: {sandbox: <shared>, process: <xterm>}}
    - {call: run, args: {sandbox: <shared>, command: cat typed}, value: {stdout: "Hello\n"}}

checkpoints:
  steps:
    - {call: run, args: {sandbox: <box>, command: echo one > state}}
    - {call: checkpoint.create, args: {sandbox: <box>, name: first}, value: {name: first}, save: {first: id}}
    - {call: run, args: {sandbox: <box>, command: echo two > state}}
    - {call: checkpoint.create, args: {sandbox: <box>, name: second}, save: {second: id}}
    - {call: checkpoint.list, args: {page_size: 1}, value: [<second>, <first>], requests: 2}
    - {call: checkpoint.restore, args: {sandbox: <box>, checkpoint: <first>}}
    - {call: run, args: {sandbox: <box>, command: cat state}, value: {stdout: "one\n"}}
    - {call: create, args: {checkpoint_id: <second>}, save: {copy: sandbox_id}}
    - {call: run, args: {sandbox: <copy>, command: cat state}, value: {stdout: "two\n"}}
    - {call: checkpoint.get, args: {checkpoint: <first>}, value: {sandbox_id: <box>}}
    - {call: checkpoint.delete, args: {checkpoint: <first>}}
    - {call: checkpoint.get, args: {checkpoint: <first>}, error: {kind: not_found}}

artifacts:
  steps:
    - {call: file.upload, args: {sandbox: <box>, path: big, local: <dir>/big}}
    - {call: artifact.upload, args: {sandbox: <box>, path: big}, value: {size: 3000000}, save: {first: id}}
    - {call: artifact.upload, args: {sandbox: <box>, path: big}, save: {second: id}}
    - {call: stop, args: {sandbox: <box>}}
    - {call: artifact.list, args: {page_size: 1}, value: [<second>, <first>], requests: 2}
    - {call: artifact.get, args: {artifact: <first>}, value: {path: big}}
    - {call: artifact.url, args: {artifact: <first>}, value: {url: {$contains: /artifacts/<first>/signed}}}
    - {call: artifact.download, args: {artifact: <first>, local: <dir>/back}, same_files: [<dir>/big, <dir>/back]}
    - {call: artifact.delete, args: {artifact: <first>}}
    - {call: artifact.download, args: {artifact: <first>, local: <dir>/none}, error: {kind: not_found, code: ARTIFACT_NOT_FOUND}}

artifacts that are cut:
  steps:
    - {call: file.upload, args: {sandbox: <box>, path: big, local: <dir>/big}}
    - {call: artifact.upload, args: {sandbox: <box>, path: big}, save: {kept: id}}
    - call: artifact.download
      args: {artifact: <kept>, local: <dir>/cut}
      faults: [{cut_after: 1000000}]
      same_files: [<dir>/big, <dir>/cut]
      may_fail: true
    # The gateway withholds the end of a damaged artifact, but serves it as a range.
    - call: artifact.download
      args: {artifact: <kept>, local: <dir>/damaged}
      faults: [{damage: true, cut_after: 2900000}]
      error: {kind: server, code: CHECKSUM_MISMATCH}
      may_fail: true

secrets:
  steps:
    - {call: secret.create, args: {name: A, value: old, scope: manual}, value: {name: A, scope: manual}}
    - {call: secret.create, args: {name: B, value: other}, value: {scope: sandbox}}
    - {call: secret.update, args: {name: A, value: "nëw"}, value: {name: A, scope: manual}}
    - {call: secret.list, args: {page_size: 1}, value: [A, B], requests: 2}
    - {call: secret.inject, args: {sandbox: <box>, names: [A]}}
    - {call: run, args: {sandbox: <box>, command: echo $A$B}, value: {stdout: "nëw\n"}}
    - {call: secret.delete, args: {name: A}}
    - {call: secret.list, args: {page_size: 10}, value: [B]}

paging:
  steps:
    - {call: create, args: {metadata: {set: x}}, save: {one: sandbox_id}}
    - {call: create, args: {metadata: {set: x}}, save: {two: sandbox_id}}
    - {call: create, args: {metadata: {set: x}}, save: {three: sandbox_id}}
    - {call: list, args: {metadata: {set: x}, page_size: 2}, value: {$any_order: [<one>, <two>, <three>]}, requests: 2}
    - {call: list, args: {metadata: {set: x}, page_size: 2, take: 1}, value: {$length: 1}, requests: 1}
    - {call: list, args: {metadata: {set: y}, page_size: 2}, value: [], requests: 1}

paging while items are deleted:
  steps:
    - {call: create, args: {metadata: {set: x}}, save: {one: sandbox_id}}
    - {call: create, args: {metadata: {set: x}}, save: {two: sandbox_id}}
    - {call: create, args: {metadata: {set: x}}, save: {three: sandbox_id}}
    # As a loop does that stops each sandbox.
    - call: list
      args: {metadata: {set: x}, page_size: 1}
      faults: [{}, {delete_first: [/sandbox/<three>]}, {}, {delete_first: [/sandbox/<two>]}]
      value: [<three>, <two>, <one>]
    - {call: list, args: {metadata: {set: x}, page_size: 10}, value: [<one>]}
    - {call: secret.create, args: {name: A, value: x}}
    - {call: secret.create, args: {name: B, value: x}}
    - {call: secret.create, args: {name: C, value: x}}
    - {call: secret.create, args: {name: D, value: x}}
    - {call: secret.create, args: {name: E, value: x}}
    # One that was given goes, and one that was not. C is not skipped, nor B repeated.
    - call: secret.list
      args: {page_size: 2}
      faults: [{}, {delete_first: [/secrets/A, /secrets/E]}]
      value: [A, B, C, D]

errors:
  steps:
    - call: extend
      args: {sandbox: <box>, seconds: 999999}
      error: {kind: validation, status: 400, code: VALIDATION_ERROR, message: {$contains: additional_seconds}, request_id: {$matches: ^req}, details: {field: additional_seconds}}
      invalid: true
      requests: 1
    - {call: get, args: {sandbox: <shared>}, error: {kind: not_found, status: 404, code: SANDBOX_NOT_FOUND}, requests: 1}
    - {call: get, args: {sandbox: <box>}, faults: [{status: 403}], error: {kind: permission, status: 403}, requests: 1}
    - {call: get, args: {sandbox: <box>}, faults: [{status: 500}], error: {kind: server, status: 500}, requests: 1}
    - {call: get, args: {sandbox: <box>}, faults: [{status: 402, code: NEW}], error: {kind: api, code: NEW}, requests: 1}
    - {call: get, args: {sandbox: <box>}, faults: [{status: 307, headers: {Location: <url>/api/v1/sandbox/<box>}}], error: {status: 307}, requests: 1}
    # A name stays in its place in the path.
    - {call: get, args: {sandbox: <box>/status}, error: {}, invalid: true}
    - {call: get, args: {sandbox: "<box>?"}, error: {}, invalid: true}
    - {call: secret.delete, args: {name: ../sandbox/<box>}, error: {}, invalid: true}
    - {call: process.kill, args: {sandbox: <box>, process: ..}, error: {}, invalid: true}
    - {call: get, args: {sandbox: ""}, error: {}, invalid: true}
    - {call: get, args: {sandbox: <box>}, value: {status: running}}
    - {call: connect, args: {api_key: wrong}}
    - {call: create, error: {kind: authentication, status: 401}, requests: 1}
    - {call: connect, args: {url: <closed_url>, api_key: <key>, max_retries: 1}}
    - {call: create, error: {kind: connection}}

retries:
  steps:
    - call: create
      args: {metadata: {made: once}}
      faults: [{lose_reply: true}, {status: 503, code: SERVICE_UNAVAILABLE}, {cut_after: 10}]
      save: {once: sandbox_id}
      requests: 4
    - {call: list, args: {metadata: {made: once}, page_size: 10}, faults: [{status: 504}], value: [<once>], requests: 2}
    - call: run
      args: {sandbox: <box>, command: echo ran >> runs; cat runs}
      faults: [{lose_reply: true}, {status: 502}]
      value: {stdout: "ran\n"}
    # Another call has another key.
    - {call: run, args: {sandbox: <box>, command: echo ran >> runs; cat runs}, value: {stdout: "ran\nran\n"}}
    # These take no key, so they go again only if they were surely not carried out.
    - {call: file.move, args: {sandbox: <box>, source: runs, destination: moved}, faults: [{lose_reply: true}], error: {kind: connection}, requests: 1}
    - {call: secret.create, args: {name: A, value: a}, faults: [{status: 502}], error: {kind: server}, requests: 1}
    - call: secret.create
      args: {name: A, value: a}
      faults: [{status: 429, code: RATE_LIMIT_EXCEEDED, headers: {Retry-After: 1}}]
      requests: 2
    - {call: connect, args: {api_key: <key>, max_retries: 1}}
    - {call: get, args: {sandbox: <box>}, faults: [{status: 503}, {status: 503}], error: {kind: server, status: 503}, requests: 2}

any other route:
  steps:
    - {call: request, args: {method: GET, path: /sandboxes, query: {limit: "1"}}, value: {pagination: {limit: 1}}}
    - {call: request, args: {method: POST, path: /sandbox/<box>/tunnels, body: {port: 8000}}, value: {port: 8000}}
    - call: request
      args: {method: POST, path: /sandbox/<box>/execute, body: {command: echo ran >> runs; cat runs}, idempotency_key: mine}
      faults: [{lose_reply: true}]
      value: {stdout: "ran\n"}
    - {call: request, args: {method: GET, path: /nowhere}, error: {kind: not_found, code: ROUTE_NOT_FOUND}, invalid: true}
